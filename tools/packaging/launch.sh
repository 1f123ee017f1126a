#!/usr/bin/env bash
# launch.sh COUNT WORD... COMPILER ARGUMENT...
# A CMake launcher that puts the COUNT words in the compiler's place.
exec "${@:2:$1}" "${@:$1+3}"
