#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Fewer slices than this take little time even if they are empty.
constexpr std::int64_t mostEmptySlices = 1 << 16;

class Slicer {
public:
  Slicer(const Names& cut, std::string counter, std::int64_t size, Valuation typical)
      : cut_(cut), counter_(std::move(counter)), size_(size), typical_(std::move(typical)) {}

  Body slice(const Loop& outer, const Constraints& context) && {
    Body body = restricted({makeNode(outer)}, context);
    const Span slices = slices_.value_or(Span{0, 0});
    const Loop around{.counter = counter_, .line = outer.line};
    return {loopLike(around, boundsBetween(counter_, slices.first, slices.last), std::move(body))};
  }

private:
  [[nodiscard]] bool isCut(const NodePtr& node) const {
    return node->loop() != nullptr && std::ranges::count(cut_, node->loop()->counter) != 0;
  }

  [[nodiscard]] bool holdsCut(const NodePtr& node) const {
    return std::ranges::any_of(cut_, [&](auto& name) { return containsLoop(bodyOf(*node), name); });
  }

  /// Every slice of the constant range is visited. A parameter that only its type limits would make
  /// that range so long that the variant never ends. The limit on a variant's iterations cannot see
  /// this if the loop is reached only with other parameters than the typical ones.
  void requireFewEmptySlices(const Affine& value, Constraints context, Span slices,
                             std::uint32_t line) const {
    if (slices.count() <= mostEmptySlices) return;
    for (const auto& [parameter, typical] : typical_)
      context = joined(context, boundsBetween(parameter, typical, typical));
    const Range usual = rangeOf(value, context);
    if (!usual.bounded() ||
        slices.count() / 2 > (*usual.max / size_) - (*usual.min / size_) + mostEmptySlices)
      refuse("the range of a loop to be cut depends on a parameter", line);
  }

  /// Holds in the one slice that has the value.
  Constraints inSlice(const Affine& value, const Constraints& context, std::uint32_t line) {
    const Range range = rangeOf(value, context);
    if (!range.min || !range.max) refuse("a loop to be cut has no constant range", line);
    const Span own{floorDivide(*range.min, size_), floorDivide(*range.max, size_)};
    requireFewEmptySlices(value, context, own, line);
    if (own.count() > 0)
      slices_ = Span{std::min(slices_.value_or(own).first, own.first),
                     std::max(slices_.value_or(own).last, own.last)};
    const Affine offset = value - Affine::of(counter_, size_);
    return {offset, (size_ - 1) - offset};
  }

  /// The last iteration of the cut loop before a node, or else the first of the one after it.
  [[nodiscard]] Affine placeOf(Body::const_iterator node, const Body& body) const {
    const auto cuts = [&](const NodePtr& other) { return isCut(other); };
    const auto before = std::find_if(std::make_reverse_iterator(node), body.rend(), cuts);
    if (before != body.rend()) return soleBound(*(*before)->loop(), -1).value_or(0);
    const auto after = std::find_if(node, body.end(), cuts);
    return after != body.end() ? soleBound(*(*after)->loop(), 1).value_or(0) : 0;
  }

  Body restricted(const Body& body, const Constraints& context) {
    Body result;
    for (auto node = body.begin(); node != body.end(); ++node) {
      const Loop* loop = (*node)->loop();
      if (!isCut(*node) && !holdsCut(*node)) {
        result.push_back(makeNode(Guarded{inSlice(placeOf(node, body), context, 0), {*node}}));
        continue;
      }
      if (loop != nullptr && loop->kind != LoopKind::Sequential)
        refuse("loop " + loop->counter + " is not a plain counted loop", loop->line);
      const Constraints inside =
          joined(context, loop != nullptr ? loop->bounds : (*node)->guarded()->conditions);
      if (loop == nullptr || !isCut(*node)) {
        result.push_back(withBody(*node, restricted(bodyOf(**node), inside)));
        continue;
      }
      const Constraints own = inSlice(Affine::of(loop->counter), inside, loop->line);
      result.push_back(loopLike(*loop, joined(loop->bounds, own), loop->body));
    }
    return result;
  }

  const Names& cut_;
  std::string counter_;
  std::int64_t size_;
  Valuation typical_;
  std::optional<Span> slices_; ///< Those that hold anything.
};

} // namespace

Tree slice(const Tree& tree, const std::string& outer, std::int64_t size, const Names& cut) {
  if (cut.empty()) refuse("no loop is named to be cut");
  requireInside(tree, outer, cut);
  const std::string counter = NameSupply(tree).freshTileLoop(cut.front());
  return rewriteLoop(tree, outer, [&](const Loop& loop, const Constraints& context) {
    return Slicer(cut, counter, size, tree.typicalValues()).slice(loop, context);
  });
}

} // namespace loopswap
