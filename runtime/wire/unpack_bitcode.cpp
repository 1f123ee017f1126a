#include "runtime/wire/unpack_bitcode.h"

#include <xxhash.h>
#include <zstd.h>

#include <cstring>
#include <span>
#include <stdexcept>
#include <string>

namespace loopswap::protocol {
namespace {

/// The plugin's packs are far smaller. zstd's two answers for an unknown size are larger.
constexpr std::uint64_t largestContents = std::uint64_t{64} << 20;

/// Empty if the pack is damaged.
std::vector<std::uint8_t> contentsOf(const BitcodePack& pack) {
  const std::uint64_t size = ZSTD_getFrameContentSize(pack.bytes, pack.size);
  if (size > largestContents) return {};
  std::vector<std::uint8_t> contents(size);
  if (ZSTD_decompress(contents.data(), size, pack.bytes, pack.size) != size) return {};
  return contents;
}

bool belongsTo(std::span<const std::uint8_t> bitcode, const RegionDescriptor& region) {
  if (bitcode.size() != region.bitcodeSize) return false;
  const XXH128_hash_t hash = XXH3_128bits(bitcode.data(), bitcode.size());
  return hash.low64 == region.contentHash[0] && hash.high64 == region.contentHash[1];
}

} // namespace

std::vector<std::uint8_t> unpackBitcode(const RegionDescriptor& region,
                                        const std::uint8_t* stored) {
  if (region.abiVersion != packedRegionAbiVersion) return {stored, stored + region.bitcodeSize};
  const std::vector<std::uint8_t> contents =
      contentsOf(*reinterpret_cast<const BitcodePack*>(stored));
  std::span<const std::uint8_t> rest = contents;
  for (PackedSize size = 0; rest.size() >= sizeof size; rest = rest.subspan(size)) {
    std::memcpy(&size, rest.data(), sizeof size);
    rest = rest.subspan(sizeof size);
    if (size > rest.size()) break;
    if (const auto bitcode = rest.first(size); belongsTo(bitcode, region))
      return {bitcode.begin(), bitcode.end()};
  }
  throw std::runtime_error(std::string("the program's copy of a region in ") + region.kernel +
                           " is damaged");
}

} // namespace loopswap::protocol
