#!/usr/bin/env bash
# make_deb.sh BUILD_DIR OUTPUT_DIR: packs a finished build, and prints the package's path.
set -euo pipefail
build=$(realpath "$1") output=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
umask 022

# The installed tree can be moved, so the build's prefix does not matter.
meson install -C "$build" --no-rebuild --quiet --strip --destdir "$work/staged" >&2
command=$(find staged -path '*/bin/loopswap')
root=debian/loopswap
mkdir -p $root/DEBIAN
mv "${command%/bin/loopswap}" $root/usr
cp -a staged/. $root # Whatever lies outside the prefix.
find $root -mindepth 1 -type d -empty ! -name DEBIAN -delete
find $root/usr/share/man -type f -exec gzip -9n {} +

echo 'Source: loopswap' >debian/control
# It passes over files that are not dynamically linked.
mapfile -t binaries < <(find $root/usr -type f -executable)
libraries=$(dpkg-shlibdeps -O --warnings=0 "${binaries[@]}")
version=$($root/usr/bin/loopswap --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)

(cd $root && find . -type f ! -path './DEBIAN/*' -printf '%P\0' | xargs -0 md5sum) >$root/DEBIAN/md5sums
echo 'activate-noawait ldconfig' >$root/DEBIAN/triggers
cat >$root/DEBIAN/control <<CONTROL
Package: loopswap
Version: $version
Architecture: $architecture
Maintainer: loopswap maintainers
Section: devel
Priority: optional
Installed-Size: $(du -sk $root/usr | cut -f1)
Depends: clang-22, ${libraries#shlibs:Depends=}
Recommends: flang-22, libomp-22-dev, libpfm4
Description: makes the hot loops of a program faster while it runs
 loopswap compiles each loop nest of a C, C++ or Fortran program into many
 versions at run time, compares their cache misses with its predictions, and
 swaps in the fastest. The results keep their bits.
CONTROL

package=$output/loopswap_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zzstd --build $root "$package" >&2
echo "$package"
