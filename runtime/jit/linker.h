#pragma once

#include "protocol/variant_entry.h"

#include <memory>
#include <span>
#include <string>

namespace loopswap::jit {

/// A linked variant. Destroying it unmaps the code, and must come before destroying its linker.
struct Code {
  virtual ~Code() = default;
  protocol::VariantEntry entry = nullptr;
  std::size_t bytes = 0;
};

class Linker {
public:
  virtual ~Linker() = default;
  /// `name` is what profilers show. Throws std::runtime_error.
  virtual std::unique_ptr<Code> link(std::span<const std::uint8_t> object,
                                     const std::string& name) = 0;
};

/// ORC's JITLink, set up on first use. With `perfMap`, variants are listed in /tmp/perf-PID.map.
std::unique_ptr<Linker> makeOrcLinker(bool perfMap);

} // namespace loopswap::jit
