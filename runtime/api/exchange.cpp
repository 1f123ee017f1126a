#include "runtime/api/exchange.h"

#include "runtime/api/lifetime.h"
#include "runtime/api/status.h"

#include <algorithm>

namespace loopswap::api {
namespace {

using Entries = std::vector<store::Entry>;

/// Bounds every message. The shapes that most ranks have are the ones kept.
constexpr std::size_t maxEntries = 256;

void send(Transport& transport, std::uint32_t to, const protocol::Bytes& bytes) {
  if (!transport.send(to, bytes.data(), bytes.size())) throw std::runtime_error("a send failed");
}

protocol::Bytes receive(Transport& transport, std::uint32_t from) {
  const std::int64_t size = transport.nextSize(from);
  protocol::Bytes bytes(std::max<std::int64_t>(size, 0));
  if (size < 0 || !transport.receive(from, bytes.data(), bytes.size()))
    throw std::runtime_error("a receive failed");
  return bytes;
}

void keepMostShared(Entries& entries) {
  std::ranges::sort(entries, std::greater(), [](auto& entry) { return entry.ranks.size(); });
  entries.resize(std::min(entries.size(), maxEntries));
}

void exchange(Transport& transport, std::uint32_t rank, std::uint32_t rankCount) {
  // A rank that has nothing to say, or cannot read what it gets, still takes part: others wait.
  Entries entries;
  attempt([&] { withEngine([&](engine::Engine& engine) { entries = engine.share(rank); }); });
  keepMostShared(entries);
  std::uint32_t stride = 1;
  for (; stride < rankCount && (rank & stride) == 0; stride *= 2) {
    if (rank + stride >= rankCount) continue;
    const protocol::Bytes bytes = receive(transport, rank + stride);
    attempt([&] { store::poolEntries(entries, store::decodeEntries(bytes)); });
    keepMostShared(entries);
  }
  protocol::Bytes pooled = store::encodeEntries(entries);
  if (rank != 0) {
    send(transport, rank - stride, pooled);
    pooled = receive(transport, rank - stride);
  }
  while ((stride /= 2) > 0)
    if (rank + stride < rankCount) send(transport, rank + stride, pooled);
  entries = store::decodeEntries(pooled);
  withEngine([&](engine::Engine& engine) { engine.learn(entries, rank, rankCount); });
}

} // namespace
} // namespace loopswap::api

loopswap_status loopswap_private_exchange(loopswap::api::Transport* transport, std::uint32_t rank,
                                          std::uint32_t rankCount, const char* problem) {
  using namespace loopswap::api;
  return attempt([=] {
    if (problem) throw StatusError(LOOPSWAP_BAD_ARGUMENT, problem);
    exchange(*transport, rank, rankCount);
  });
}
