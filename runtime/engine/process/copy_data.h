// Copies the index arrays that the simulator needs out of the running application.
#pragma once

#include "protocol/messages.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <span>

namespace loopswap::engine {

/// The application may have freed the memory by now, and a range may overstate its array, so the
/// kernel does the reading: a copy ends at the first page that cannot be read.
inline std::vector<protocol::DataCopy> copyData(std::span<const protocol::DataRange> ranges,
                                                std::span<const protocol::Word> inputs) {
  std::vector<protocol::DataCopy> copies;
  std::uint64_t room = protocol::mostCopiedBytes;
  for (const protocol::DataRange& range : ranges) {
    if (range.input >= inputs.size()) continue;
    std::vector<std::uint8_t> bytes(std::min(range.bytes, room));
    const protocol::Word address = inputs[range.input] + static_cast<protocol::Word>(range.offset);
    const iovec into{bytes.data(), bytes.size()};
    const iovec from{std::bit_cast<void*>(address), bytes.size()};
    bytes.resize(std::max<ssize_t>(process_vm_readv(getpid(), &into, 1, &from, 1, 0), 0));
    room -= bytes.size();
    copies.push_back({range.input, range.offset, std::move(bytes)});
  }
  return copies;
}

} // namespace loopswap::engine
