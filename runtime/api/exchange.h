// Between libloopswap and its MPI library, which only carries the messages.
#pragma once

#include "loopswap/loopswap.h"

#include <cstdint>

namespace loopswap::api {

/// Its methods return false, or a negative size, on failure.
class Transport {
public:
  virtual bool send(std::uint32_t to, const void* data, std::size_t bytes) = 0;
  virtual std::int64_t nextSize(std::uint32_t from) = 0;
  virtual bool receive(std::uint32_t from, void* data, std::size_t bytes) = 0;

protected:
  ~Transport() = default;
};

} // namespace loopswap::api

/// Pools what the ranks know up a binomial tree, and sends the result back down it. `problem`, if
/// not null, is why that cannot be done, and is only reported.
extern "C" loopswap_status loopswap_private_exchange(loopswap::api::Transport* transport,
                                                     std::uint32_t rank, std::uint32_t rankCount,
                                                     const char* problem);
