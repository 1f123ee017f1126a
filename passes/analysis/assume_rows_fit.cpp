#include "passes/analysis/assume_rows_fit.h"

#include "passes/analysis/delinearize.h"
#include "passes/analysis/extents.h"
#include "passes/analysis/inequalities.h"

namespace loopswap {
namespace {

/// Shorter rows are more likely the fields of a record, which a parameter does not select.
constexpr std::int64_t shortestRow = 8;

/// What keeps every inner subscript of the array in its row, or nothing if this call does not.
Constraints conditionsFor(const std::vector<Reference>& uses, const References& references,
                          const Tree& tree) {
  const std::vector<std::int64_t>& strides = tree.array(uses.front().access->array).strides;
  const Valuation typical = tree.typicalValues();
  Constraints conditions;
  for (const Reference& use : uses)
    for (std::size_t dimension = 1; dimension < strides.size(); ++dimension) {
      const Affine& column = use.access->subscripts[dimension];
      const std::int64_t row = strides[dimension - 1] / strides[dimension];
      const std::optional<Extent> extent = extentOf(column, 1, references.scopeOf(use), tree);
      if (!extent) return {};
      for (const Affine& room : {extent->begin, Affine(row) - extent->end}) {
        if (room.isConstant()) continue;
        // A large constant would tie the parameter to the row that this call happens to be in.
        const bool tied = std::abs(column.constant()) > row / 2;
        if (row < shortestRow || tied || room.evaluate(typical) < 0) return {};
        conditions.push_back(room);
      }
    }
  return conditions;
}

} // namespace

Tree assumeRowsFit(const Tree& tree) {
  if (tree.parameters.empty()) return tree;
  Tree thisCall = tree;
  for (const Parameter& parameter : tree.parameters)
    thisCall.assumptions =
        joined(thisCall.assumptions,
               boundsBetween(parameter.name, parameter.typicalValue, parameter.typicalValue));
  Tree inRows = delinearize(thisCall);
  inRows.assumptions = tree.assumptions;
  const References references = collectReferences(inRows.body, inRows.assumptions);
  Constraints conditions;
  for (const auto& [name, uses] : references.byArray())
    if (tree.array(name).storage == Storage::Memory && tree.array(name).strides.size() == 1)
      conditions = joined(conditions, conditionsFor(uses, references, inRows));
  Tree result = tree;
  result.assumptions = joined(tree.assumptions, withoutRedundant(conditions, tree.assumptions));
  return result;
}

} // namespace loopswap
