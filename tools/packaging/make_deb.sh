#!/usr/bin/env bash
# make_deb.sh BUILD_DIR OUTPUT_DIR: packs a finished build, and prints the package's path.
set -euo pipefail
build=$(realpath "$1") output=$(realpath "$2") here=$(dirname "$(realpath "$0")")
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
for program in $root/usr/bin/loopswap-*; do
  ln -s loopswap.1.gz "$root/usr/share/man/man1/${program##*/}.1.gz"
done

echo 'Source: loopswap' >debian/control
mapfile -t binaries < <(find $root/usr -type f -executable ! -name '*.sh' ! -name 'loopswap-llvm-*')
libraries=$(dpkg-shlibdeps -O --warnings=0 "${binaries[@]}")
version=$($root/usr/bin/loopswap --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-loopswap maintainers} <${DEBEMAIL:-maintainers@loopswap.example}>"

find $root/usr/lib -type f -name '*.so*' -exec chmod a-x {} +
for library in $(find $root/usr/lib -type l -name 'lib*.so.*' -printf '%f\n' | sort); do
  echo "${library%.so.*} ${library##*.} loopswap (>= $version)"
done >$root/DEBIAN/shlibs

# The binaries hold code from these packages, as static libraries, headers or embedded text.
included=(llvm-22-dev libisl-dev zlib1g-dev libzstd-dev libxxhash-dev libstdc++6 libcli11-dev
  libabsl-dev libfmt-dev libtbb-dev nlohmann-json3-dev libjs-chart.js)
documents=$root/usr/share/doc/loopswap
for name in "${included[@]}"; do
  install -Dm644 "/usr/share/doc/$name/copyright" "$documents/notices/$name"
done
built_using=$(dpkg-query -W -f '${source:Package} (= ${source:Version})\n' "${included[@]}" |
  sort -u | paste -sd, | sed 's/,/, /g')
cat >$documents/copyright <<COPYRIGHT
This package states no licence for loopswap itself.

Its binaries include code from the Debian packages below. The copyright notice
and licence of each are in /usr/share/doc/loopswap/notices.

$(printf '  %s\n' "${included[@]}")
COPYRIGHT
gzip -9n >$documents/changelog.gz <<CHANGELOG
loopswap ($version) unstable; urgency=medium

  * Package loopswap $version.

 -- $maintainer  $(date -uR -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
CHANGELOG
install -Dm644 "$here/lintian-overrides" $root/usr/share/lintian/overrides/loopswap

(cd $root && find . -type f ! -path './DEBIAN/*' -printf '%P\0' | xargs -0 md5sum) >$root/DEBIAN/md5sums
echo 'activate-noawait ldconfig' >$root/DEBIAN/triggers
cat >$root/DEBIAN/control <<CONTROL
Package: loopswap
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Section: devel
Priority: optional
Installed-Size: $(du -sk $root/usr | cut -f1)
Built-Using: $built_using
Depends: clang-22, llvm-22, ${libraries#shlibs:Depends=}
Recommends: flang-22, libomp-22-dev, libpfm4
Description: makes the hot loops of a program faster while it runs
 loopswap compiles each loop nest of a C, C++ or Fortran program into many
 versions at run time, compares their cache misses with its predictions, and
 swaps in the fastest. The results keep their bits.
CONTROL

package=$output/loopswap_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zxz -z0 --build $root "$package" >&2
echo "$package"
