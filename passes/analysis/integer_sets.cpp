#include "passes/analysis/integer_sets.h"

#include "passes/analysis/effort.h"
#include "passes/tree/error.h"

#include <isl/aff.h>
#include <isl/constraint.h>
#include <isl/ctx.h>
#include <isl/ilp.h>
#include <isl/local_space.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

#include <algorithm>
#include <memory>

namespace loopswap {
namespace {

constexpr unsigned long maxIslOperations = 100'000;
constexpr unsigned long maxImageOperations = 20'000;

using Set = std::unique_ptr<isl_set, decltype(&isl_set_free)>;

/// This thread's context, with a fresh allowance of operations.
isl_ctx* freshContext(unsigned long operations = maxIslOperations) {
  checkEffort(true);
  thread_local const std::unique_ptr<isl_ctx, decltype(&isl_ctx_free)> context(isl_ctx_alloc(),
                                                                               isl_ctx_free);
  isl_options_set_on_error(context.get(), ISL_ON_ERROR_CONTINUE);
  isl_ctx_set_max_operations(context.get(), operations);
  isl_ctx_reset_operations(context.get());
  isl_ctx_reset_error(context.get());
  return context.get();
}

[[noreturn]] void giveUp() {
  throw Error(Error::Kind::Undecided, "the dependence analysis would take too long");
}

bool decided(isl_bool answer) {
  if (answer == isl_bool_error) giveUp();
  return answer == isl_bool_true;
}

/// Gives each variable a dimension of an isl set.
class Dimensions {
public:
  explicit Dimensions(isl_ctx* context) : context_(context) {}

  void add(const std::string& name) {
    if (std::ranges::find(names_, name) == names_.end()) names_.push_back(name);
  }

  void addVariablesOf(const std::vector<Affine>& expressions,
                      const std::vector<std::string>& except = {}) {
    for (const Affine& expression : expressions)
      for (const Affine::Term& term : expression.terms())
        if (std::ranges::find(except, term.variable()) == except.end()) add(term.variable());
  }

  [[nodiscard]] unsigned size() const { return static_cast<unsigned>(names_.size()); }

  [[nodiscard]] isl_aff* convert(const Affine& affine) const {
    isl_aff* result = isl_aff_zero_on_domain(isl_local_space_from_space(space()));
    for (const Affine::Term& term : affine.terms()) {
      const auto position = std::ranges::find(names_, term.variable()) - names_.begin();
      result = isl_aff_set_coefficient_val(result, isl_dim_in, static_cast<int>(position),
                                           isl_val_int_from_si(context_, term.factor));
    }
    return isl_aff_set_constant_val(result, isl_val_int_from_si(context_, affine.constant()));
  }

  [[nodiscard]] Set convert(const Constraints& constraints) const {
    isl_basic_set* set = isl_basic_set_universe(space());
    for (const Affine& constraint : constraints)
      set = isl_basic_set_add_constraint(set, isl_inequality_from_aff(convert(constraint)));
    return {isl_set_from_basic_set(set), isl_set_free};
  }

private:
  [[nodiscard]] isl_space* space() const { return isl_space_set_alloc(context_, 0, size()); }

  isl_ctx* context_;
  std::vector<std::string> names_;
};

std::optional<std::int64_t> finiteValue(isl_val* owned) {
  const std::unique_ptr<isl_val, decltype(&isl_val_free)> value(owned, isl_val_free);
  if (!value) giveUp();
  constexpr long limit = 1L << 62;
  if (isl_val_is_int(owned) != isl_bool_true || isl_val_cmp_si(owned, limit) > 0 ||
      isl_val_cmp_si(owned, -limit) < 0)
    return std::nullopt;
  return isl_val_get_num_si(owned);
}

std::string coordinate(std::size_t index) { return "#" + std::to_string(index); }

Set imageOf(const MappedSet& mapped, const Dimensions& kept) {
  Dimensions all = kept;
  for (const std::string& counter : mapped.counters) all.add(counter);
  Constraints constraints = mapped.domain;
  for (std::size_t d = 0; d < mapped.image.size(); ++d)
    requireEqual(constraints, Affine::of(coordinate(d)), mapped.image[d]);
  return {isl_set_project_out(all.convert(constraints).release(), isl_dim_set, kept.size(),
                              all.size() - kept.size()),
          isl_set_free};
}

} // namespace

bool hasIntegerPoint(const Constraints& constraints) {
  checkEffort(false);
  const Feasibility quick = quickFeasibility(constraints);
  return quick == Feasibility::Unknown ? hasIntegerPointByIsl(constraints)
                                       : quick == Feasibility::NonEmpty;
}

bool hasIntegerPointByIsl(const Constraints& constraints) {
  Dimensions dimensions(freshContext());
  dimensions.addVariablesOf(constraints);
  return !decided(isl_set_is_empty(dimensions.convert(constraints).get()));
}

Range exactRangeOf(const Affine& value, const Constraints& context) {
  Dimensions dimensions(freshContext());
  dimensions.addVariablesOf(context);
  dimensions.addVariablesOf({value});
  const Set set = dimensions.convert(context);
  if (decided(isl_set_is_empty(set.get()))) return {0, -1};
  const std::unique_ptr<isl_aff, decltype(&isl_aff_free)> objective(dimensions.convert(value),
                                                                    isl_aff_free);
  return {finiteValue(isl_set_min_val(set.get(), objective.get())),
          finiteValue(isl_set_max_val(set.get(), objective.get()))};
}

std::optional<bool> haveSameImage(const MappedSet& whole, const std::vector<MappedSet>& pieces) {
  Dimensions kept(freshContext(maxImageOperations));
  for (std::size_t d = 0; d < whole.image.size(); ++d) kept.add(coordinate(d));
  kept.addVariablesOf(whole.domain, whole.counters);
  for (const MappedSet& piece : pieces)
    kept.addVariablesOf(joined(piece.domain, piece.image), piece.counters);
  const Set expected = imageOf(whole, kept);
  Set covered(isl_set_empty(isl_set_get_space(expected.get())), isl_set_free);
  for (const MappedSet& piece : pieces)
    covered.reset(isl_set_union(covered.release(), imageOf(piece, kept).release()));
  const isl_bool equal = isl_set_is_equal(expected.get(), covered.get());
  return equal == isl_bool_error ? std::nullopt : std::optional(equal == isl_bool_true);
}

} // namespace loopswap
