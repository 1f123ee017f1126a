#include "runtime/store/entry.h"

#include "runtime/wire/serialize.h"

#include <xxhash.h>

#include <algorithm>
#include <cinttypes>

namespace loopswap::store {

LOOPSWAP_DEFINE_FIELDS(Key, region, cpu, fastMath, threads, inputs, sizes)
LOOPSWAP_DEFINE_FIELDS(History, runs, creditNs, promising, challenger, winnerTimes, challengerTimes,
                       losses, restedNs)
LOOPSWAP_DEFINE_FIELDS(Entry, key, kernel, file, line, sizeNames, compiler, description, winner,
                       originalNs, winnerNs, measurements, settled, tunedNs, ranks, request,
                       described, savingNs, history)

namespace {

std::string hex(std::uint64_t high, std::uint64_t low) {
  std::array<char, 33> text{};
  std::snprintf(text.data(), text.size(), "%016" PRIx64 "%016" PRIx64, high, low);
  return text.data();
}

void pool(Entry& into, Entry from) {
  if (from.winnerNs > 0 && (into.winnerNs <= 0 || from.winnerNs < into.winnerNs)) {
    into.winner = std::move(from.winner);
    into.winnerNs = from.winnerNs;
    into.compiler = from.compiler;
    into.description = std::move(from.description);
    into.request = std::move(from.request);
    into.described = from.described;
  }
  for (protocol::Measurement& measurement : from.measurements)
    if (std::ranges::count(into.measurements, measurement.schedule,
                           &protocol::Measurement::schedule) == 0)
      into.measurements.push_back(std::move(measurement));
  into.settled = into.settled && from.settled;
  into.ranks.insert(into.ranks.end(), from.ranks.begin(), from.ranks.end());
  std::ranges::sort(into.ranks);
}

} // namespace

std::string hashText(const protocol::RegionDescriptor& region) {
  return hex(region.contentHash[0], region.contentHash[1]);
}

std::string nameOf(const Entry& entry) {
  const protocol::Bytes bytes = nlohmann::json::to_msgpack({entry.key, entry.description.guard});
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return hex(hash.high64, hash.low64);
}

std::ptrdiff_t strictnessOf(const Entry& entry) {
  const protocol::Guard& guard = entry.description.guard;
  return std::ssize(guard.ranges) + std::ssize(guard.inspectedRanges) +
         std::ssize(guard.nonNegative);
}

void dropObject(Entry& entry) {
  entry.compiler.clear();
  entry.winner.object.clear();
  entry.history = {};
}

protocol::Bytes encodeEntries(const std::vector<Entry>& entries) {
  constexpr std::size_t perPacket = 64;
  protocol::Bytes bytes;
  for (std::size_t first = 0; first == 0 || first < entries.size(); first += perPacket) {
    nlohmann::json some = nlohmann::json::array();
    for (std::size_t i = first; i < std::min(first + perPacket, entries.size()); ++i)
      some.push_back(entries[i]);
    const protocol::Bytes packet = protocol::pack(nlohmann::json::to_msgpack(some));
    bytes.insert(bytes.end(), packet.begin(), packet.end());
  }
  return bytes;
}

std::vector<Entry> decodeEntries(protocol::Bytes bytes) {
  std::vector<Entry> entries;
  do {
    const auto payload = protocol::unpack(bytes);
    if (!payload) throw protocol::WireError("it is cut short");
    std::ranges::move(protocol::fromMessagePack<std::vector<Entry>>(*payload),
                      std::back_inserter(entries));
  } while (!bytes.empty());
  for (const Entry& entry : entries) {
    const Key& key = entry.key;
    // The hash becomes a directory name.
    if (key.region.size() != 32 ||
        key.region.find_first_not_of("0123456789abcdef") != key.region.npos ||
        key.inputs.size() != key.sizes.size() || key.sizes.size() != entry.sizeNames.size())
      throw protocol::WireError("it holds no valid key");
  }
  return entries;
}

void poolEntries(std::vector<Entry>& into, std::vector<Entry> from) {
  std::map<std::string, std::size_t> places;
  for (std::size_t place = 0; place < into.size(); ++place) places[nameOf(into[place])] = place;
  for (Entry& entry : from) {
    const auto [found, fresh] = places.emplace(nameOf(entry), into.size());
    if (fresh)
      into.push_back(std::move(entry));
    else
      pool(into[found->second], std::move(entry));
  }
}

} // namespace loopswap::store
