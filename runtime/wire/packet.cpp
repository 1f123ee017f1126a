#include "protocol/wire.h"

#include <xxhash.h>

#include <array>
#include <cstring>

namespace loopswap::protocol {
namespace {

constexpr std::array<char, 8> packetMagic{'l', 'o', 'o', 'p', 's', 'w', 'a', 'p'};
constexpr std::uint32_t packetVersion = 1;
constexpr std::uint32_t maxPayloadBytes = 64U << 20;

struct PacketHeader {
  std::array<char, 8> magic = packetMagic;
  std::uint32_t version = packetVersion;
  std::uint32_t size = 0;
  std::uint64_t checksum = 0;
};

} // namespace

Bytes pack(std::span<const std::uint8_t> payload) {
  if (payload.size() > maxPayloadBytes) throw WireError("it is larger than 64 MB");
  const PacketHeader header{.size = static_cast<std::uint32_t>(payload.size()),
                            .checksum = XXH3_64bits(payload.data(), payload.size())};
  Bytes packet(sizeof header + payload.size());
  std::memcpy(packet.data(), &header, sizeof header);
  std::copy(payload.begin(), payload.end(), packet.begin() + sizeof header);
  return packet;
}

std::optional<Bytes> unpack(Bytes& stream) {
  PacketHeader header;
  if (stream.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, stream.data(), sizeof header);
  if (header.magic != packetMagic) throw WireError("it is not loopswap's");
  if (header.version == 0) throw WireError("it has no version");
  if (header.version > packetVersion)
    throw NewerFormat("it is of version " + std::to_string(header.version) +
                      ", but this loopswap reads up to version " + std::to_string(packetVersion) +
                      "; use a newer loopswap");
  if (header.size > maxPayloadBytes) throw WireError("it is larger than 64 MB");
  if (stream.size() - sizeof header < header.size) return std::nullopt;

  const auto begin = stream.begin() + sizeof header;
  Bytes payload(begin, begin + header.size);
  if (XXH3_64bits(payload.data(), payload.size()) != header.checksum)
    throw WireError("its checksum is wrong");
  stream.erase(stream.begin(), begin + header.size);
  return payload;
}

} // namespace loopswap::protocol
