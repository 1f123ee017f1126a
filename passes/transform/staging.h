// Keeping a copy of some cells while a piece of code runs: what packing and promotion share.
#pragma once

#include "passes/analysis/references.h"

#include <span>

namespace loopswap {

inline constexpr std::int64_t maxRegisterBytes = 4096;
inline constexpr std::int64_t maxScratchBytes = std::int64_t{256} << 20;

/// Row-major, with elements of `unit` bytes.
Array denseArray(Storage storage, const std::vector<std::int64_t>& extents, std::int64_t unit);

/// The loops around a reference, within the collected body, that its subscripts use.
std::vector<const Loop*> indexLoopsOf(const Reference& reference, const References& references);

/// References with the same subscripts, and a buffer with a cell for each value of some counters.
struct StagedCells {
  Access cells;
  /// Outermost first, as in the buffer.
  std::vector<const Loop*> loops;
  /// The values of their counters for which the first member surely runs.
  Constraints domain;
  std::vector<Reference> members;
};

/// Empty unless the cells that the reference touches can be told exactly: copying any other cell
/// could fault, or race with another thread.
std::optional<StagedCells> stageFor(const Reference& reference, std::vector<const Loop*> loops,
                                    const References& references);

/// Adds the reference to the stage if it has the same subscripts and stays within its cells.
bool join(StagedCells& stage, const Reference& reference, const References& references);

/// Whether one of `others` that is not a member might write the stage's cells, or if `written`,
/// touch them. They must hold every reference whose array may overlap the stage's.
bool isDisturbed(const StagedCells& stage, bool written, std::span<const Reference> others,
                 const References& references, const Tree& tree);

struct Buffer {
  Array array;
  Access cell;
};

/// Empty if a counter has no constant range.
std::optional<Buffer> bufferFor(const StagedCells& stage, Storage storage, const std::string& name);

/// Runs `if (predicate) target = value` once for each cell of the stage.
Body forEachCell(const StagedCells& stage, const Access& target, const Expr& value,
                 const Constraints& context, const Expr& predicate = nullptr);

/// Points the members at the buffer. `body` is what the references were collected from.
Body redirect(const Body& body, const std::vector<std::pair<StagedCells, Buffer>>& stages);

} // namespace loopswap
