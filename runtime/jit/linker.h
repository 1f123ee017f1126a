#pragma once

#include "protocol/variant_entry.h"

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace loopswap::jit {

/// A linked variant. Destroying it unmaps the code, and must come before destroying its linker.
struct Code {
  virtual ~Code() = default;
  protocol::VariantEntry entry = nullptr;
  std::uintptr_t start = 0;
  std::size_t bytes = 0;
  /// What it calls. The names last as long as the linker.
  std::vector<protocol::MathFunction> imports;
};

class Linker {
public:
  virtual ~Linker() = default;
  /// `name` is what profilers show. Functions other than those given are looked up in the process.
  /// Throws std::runtime_error.
  virtual std::unique_ptr<Code> link(std::span<const std::uint8_t> object, const std::string& name,
                                     std::span<const protocol::MathFunction> functions) = 0;
};

/// Who is told of each variant: nobody, /tmp/perf-PID.map, perf's jitdump file, or gdb.
enum class Symbols : std::uint8_t { Off, PerfMap, Jitdump, Gdb };
inline constexpr std::array symbolsNames{"off", "perf", "jitdump", "gdb"};

/// ORC's JITLink, set up on first use. Code that has symbols stays mapped, so they stay true.
std::unique_ptr<Linker> makeOrcLinker(Symbols symbols);

/// From now on LLVM calls the new-handler or std::terminate where it would end the process.
void terminateOnFatalErrors();

} // namespace loopswap::jit
