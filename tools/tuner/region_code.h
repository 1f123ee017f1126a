// All that the tuner asks of LLVM itself. Each function throws std::runtime_error.
#pragma once

#include "protocol/wire.h"

namespace loopswap::tuner {

/// Acts as a worker that compiles only the original: the region as LLVM's own -O3 compiles it, for
/// the processor that the user's build named, and with none of our passes. The object is called
/// like a variant. This is a process of its own, so that it can be ended at a time limit.
[[noreturn]] void serveOriginals();

enum class Element : std::uint8_t { Int8, Int16, Int32, Int64, Float, Double };

/// For each input its own type, or for a pointer the type that the region reaches through it.
std::vector<Element> elementsOf(const protocol::Bytes& bitcode);

/// The object with its entry point renamed, and hidden from other libraries.
protocol::Bytes withEntryNamed(const protocol::Bytes& object, const std::string& name);

} // namespace loopswap::tuner
