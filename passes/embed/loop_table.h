// With debug information, the plugin lists each loop's lines and fate in the object, so that a
// profiler can say which loop a sample is in. Free of LLVM, which the profiler does not link.
#pragma once

namespace loopswap::embed {

/// A section that is never loaded. Each entry is seven NUL-terminated fields: its kind, kernel,
/// file, first line, last line, reason, and the reason's line.
inline constexpr const char* loopTableSection = ".loopswap.loops1";

enum class SpanKind : char {
  Region = 'R',
  Run = 'N',      ///< Several nests in a row, which also have entries of their own.
  Loop = 'L',     ///< One that is no region, for the entry's reason.
  Function = 'F', ///< A kernel that has loops.
};

} // namespace loopswap::embed
