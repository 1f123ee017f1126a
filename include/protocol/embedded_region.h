// What the plugin leaves in an application for each region, and how the application calls the
// runtime. Applications outlive the release that built them: only append, and raise the version
// if an earlier runtime could no longer run the region.
#pragma once

#include <cstdint>

namespace loopswap::protocol {

inline constexpr std::uint32_t regionAbiVersion = 1;

/// One input or output of a region. Integers are sign-extended (a bool is 0 or -1), a float has
/// its bits in the low half, and a pointer is its address.
using Word = std::uint64_t;

/// A frame is `inputCount` inputs followed by `outputCount` outputs.
enum class InputRole : std::uint8_t {
  Data,    ///< Only computed with.
  Pointer, ///< The base of an array, or the address an input was loaded from.
  Size,    ///< Reaches a bound, a subscript or a branch: part of the shape, and folded.
  Bound,   ///< Like Size, but expected to differ between calls, as a thread's bounds do.
};

/// What a variant loses if an input with the role Size is not folded.
enum class SizeUse : std::uint8_t {
  Shifts, ///< Next to nothing: the input only shifts addresses.
  Limits, ///< Little, unless a loop is short: it ends a loop, and scales nothing.
  Shapes, ///< Much: it is a stride, or only chooses among branches.
};

enum RegionFlag : std::uint32_t {
  FastMathRequested = 1U << 0, ///< The user asked for fast mode in this kernel.
  /// Variants may run while denormals are flushed: the region has no floating-point arithmetic, or
  /// the user's flags let all of it be reassociated.
  ToleratesFlushing = 1U << 1,
  /// The user's flags let the compiler change how some of its arithmetic rounds.
  RoundsFreely = 1U << 2,
  /// The original leaves out stores to static work arrays that nothing reads. Variants make them.
  OmitsDeadStores = 1U << 3,
  /// The compiler put none of the original in vectors.
  OriginalIsScalar = 1U << 4,
  /// Some loop runs under a condition or can end early, so `estimateWork` may be far too high.
  MaySkipWork = 1U << 5,
  /// The descriptor goes on as far as `sizeUses`.
  HasSizeUses = 1U << 6,
  /// The nest lies in the original of another region, and its slot goes on as far as `outer`.
  IsInnerRegion = 1U << 7,
  /// Its original holds other regions.
  HasInnerRegions = 1U << 8,
  /// It also has so much code that the worker may need seconds to analyse it.
  IsLarge = 1U << 9,
  /// It is a run of nests with no loop around them, and has the line of the first.
  IsRun = 1U << 10,
  /// The nearest region around it is a run.
  IsPartOfRun = 1U << 11,
  /// The descriptor goes on as far as `innerPlaces`.
  HasInnerPlaces = 1U << 12,
};

struct MathFunction {
  const char* name;
  const void* address;
};

struct RegionDescriptor {
  std::uint32_t abiVersion;
  std::uint32_t flags;
  const char* kernel; ///< As spelled in the source.
  const char* file;
  std::uint32_t line;
  std::uint32_t inputCount;
  std::uint32_t outputCount;
  std::uint32_t loopDepth;
  const InputRole* inputRoles;
  const char* const* inputNames;
  const std::uint8_t* bitcode;
  std::uint64_t bitcodeSize;
  std::uint64_t contentHash[2];
  /// The caller fills only the inputs it holds in registers. This fills the rest from memory, and
  /// returns 0 if it cannot do so safely, in which case the original must run. May be null.
  std::uint32_t (*completeFrame)(Word* frame);
  /// A rough count of the instructions that a call with this complete frame executes, or 0 if
  /// that is unknown. May be null.
  double (*estimateWork)(const Word* frame);
  /// What the original's calls of libm are bound to, so that variants round as it does: an
  /// application may have definitions of its own that no lookup by name would find.
  const MathFunction* mathFunctions;
  std::uint64_t mathFunctionCount;

  // Older objects end here, so each later field may be read only under its flag.

  /// One for each input.
  const SizeUse* sizeUses;
  /// A line of text, `KERNEL:LINE`, for each region in its original, at any depth.
  const char* innerPlaces;
};

inline constexpr unsigned testableInputs = 32;

/// One per region, in writable memory. The plugin initializes `armed` to 1.
struct RegionSlot {
  /// Read with a relaxed atomic load before every call. The runtime is called if this has a bit in
  /// common with 1 or with a tested size. So 0 means never, 1 always, and high bits alone let only
  /// larger calls through.
  std::uint32_t armed;
  /// A bit for each input that is such a size.
  std::uint32_t testedSizes;
  void* runtimeState;
  const RegionDescriptor* descriptor;
  /// Only with the flag IsInnerRegion: the slot of the nearest region around this one.
  RegionSlot* outer;
};

/// Uninitialized space on the caller's stack, the runtime's to use between enter and leave.
struct Probe {
  Word words[16];
};

/// What `loopswap_enter` returns. A positive value says that a variant ran, filled the frame's
/// outputs, and left through the exit of that number.
inline constexpr std::int32_t runOriginal = 0;
inline constexpr std::int32_t runOriginalThenLeave = -1;

/// The embedded bitcode defines one function, `i32 @loopswap.region(inputs..., ptr outputs)`. It
/// takes each input in its own type, stores each output in the low bytes of its word, and returns
/// the exit number. Callers read only those low bytes. It may call `malloc` and `free`, but only
/// for memory that is dead when it returns, and that a variant may therefore keep anywhere.
inline constexpr const char* regionFunctionName = "loopswap.region";
inline constexpr std::uint64_t alignmentOfMalloc = 16;

/// Named metadata with one `!{i32 addressInput, i32 bytes, i1 provenUnwritten}` for each input that
/// was loaded from memory the region could reach. No variant may run if the region writes there.
/// An address of 0 means that the load was skipped. `provenUnwritten` is the language's word for
/// it, used only against stores whose range is unknown.
inline constexpr const char* watchedCellsMetadataName = "loopswap.watched";
/// Where some cell is not `provenUnwritten`, a store that the language keeps away from all of them
/// has the scope of this name in its `!noalias` list.
inline constexpr const char* watchedCellsScopeName = "loopswap.cells";

/// Named metadata, with no operands, that the bitcode of a run has.
inline constexpr const char* runMetadataName = "loopswap.run";

/// Named metadata with one `!{i32 input, contents}` for each pointer to a table that never changes.
inline constexpr const char* tablesMetadataName = "loopswap.tables";

} // namespace loopswap::protocol

extern "C" {
std::int32_t loopswap_enter(loopswap::protocol::RegionSlot* slot, loopswap::protocol::Word* frame,
                            loopswap::protocol::Probe* probe) noexcept;
void loopswap_leave(loopswap::protocol::RegionSlot* slot,
                    loopswap::protocol::Probe* probe) noexcept;
}
