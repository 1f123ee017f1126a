#include "passes/analysis/coverage.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/simplify.h"
#include "passes/transform/variables.h"
#include "passes/tree/lanes.h"

#include <algorithm>
#include <utility>

namespace loopswap {
namespace {

/// A larger copy would leave the caches like the array itself.
constexpr std::int64_t mostPrivateBytes = std::int64_t{1} << 20;

/// The uses within one loop, which read only what the same iteration wrote.
struct Life {
  std::size_t depth = 0; ///< The loop is the last of this many around each use.
  std::vector<Reference> uses;
  std::vector<Reference> writes;
};

class Privatizer {
public:
  Privatizer(const Tree& tree, const std::string& array)
      : tree_(tree), result_(tree), names_(tree), array_(array),
        references_(collectReferences(tree.body, tree.assumptions)),
        uses_(references_.byArray()[array]) {}

  Tree run() && {
    requirePlainCells();
    if (!findLives(uses_, 0))
      refuse("an iteration may read a value of " + array_ + " that it did not write");
    bool savesStores = false;
    for (const Life& life : lives_) savesStores |= place(life);
    if (!savesStores) refuse("no later iteration overwrites " + array_);
    const Body redirected =
        rewriteReferences(tree_.body, [&](std::size_t position, const Access& access) {
          const auto found = cells_.find({position, access.subscripts});
          return access.array == array_ && found != cells_.end() ? found->second : access;
        });
    std::size_t position = 0;
    int id = 0;
    result_.body = rewriteStatements(withCopies(redirected, position),
                                     [&](Statement& statement) { statement.id = id++; });
    return std::move(result_);
  }

private:
  [[nodiscard]] const Scope& scopeOf(const Reference& use) const {
    return references_.scopeOf(use);
  }

  void requirePlainCells() const {
    const Array& array = tree_.array(array_);
    const auto isPlain = [&](const Reference& use) {
      const Access& access = *use.access;
      return !access.indirect && access.type == uses_.front().access->type &&
             array.strides.back() % bytesOf(access.type) == 0 && use.statement != nullptr &&
             !(use.writes && use.statement->predicate);
    };
    if (array.storage != Storage::Memory || array.strides.empty() ||
        !tree_.isApartFromAll(array_) || !std::ranges::all_of(uses_, isPlain))
      refuse("the cells of " + array_ + " that the nest writes depend on data");
    if (std::ranges::all_of(uses_, &Reference::writes)) refuse("the nest never reads " + array_);
  }

  /// Takes the innermost loops that will do. The uses share `depth` loops.
  bool findLives(const std::vector<Reference>& uses, std::size_t depth) {
    std::map<std::size_t, std::vector<Reference>> byLoop;
    bool allInside = true;
    for (const Reference& use : uses) {
      const std::vector<std::size_t>& loops = scopeOf(use).loopPositions;
      allInside &= loops.size() > depth;
      if (allInside) byLoop[loops[depth]].push_back(use);
    }
    const std::size_t found = lives_.size();
    if (allInside && std::ranges::all_of(byLoop, [&](const auto& inner) {
          return findLives(inner.second, depth + 1);
        }))
      return true;
    lives_.resize(found);
    Life life{depth, uses};
    std::ranges::copy_if(uses, std::back_inserter(life.writes), &Reference::writes);
    const auto isSelfContained = [&](const Reference& use) {
      return isCountedFrom(use, depth) &&
             (use.writes || isCovered(use, life.writes, When::Before, depth, references_));
    };
    if (depth == 0 || !std::ranges::all_of(uses, isSelfContained)) return false;
    lives_.push_back(std::move(life));
    return true;
  }

  [[nodiscard]] bool isCountedFrom(const Reference& use, std::size_t depth) const {
    const std::vector<const Loop*>& loops = scopeOf(use).cursor.loops;
    return std::all_of(loops.begin() + static_cast<std::ptrdiff_t>(depth), loops.end(),
                       [](const Loop* loop) { return isCounted(*loop); });
  }

  /// Makes the life's variable and its copy back. False if every iteration has to copy.
  bool place(const Life& life) {
    const std::string name = names_.fresh(array_ + ".l");
    const std::vector<Affine> offsets = offsetsIn(life, name);
    std::vector<Affine> iteration;
    iteration.reserve(life.depth);
    for (std::size_t level = 0; level < life.depth; ++level)
      iteration.push_back(Affine::of(scopeOf(life.uses[0]).cursor.loops[level]->counter));
    const bool isArray = result_.array(name).strides.size() > life.depth;
    for (std::size_t index = 0; index < life.uses.size(); ++index) {
      const Reference& use = life.uses[index];
      cells_[{use.position, use.access->subscripts}] = {
          name, use.access->type, isArray ? joined(iteration, {offsets[index]}) : iteration};
    }
    if (isOverwrittenByLaterLife(life)) return true;
    const Constraints last = lastIterationsOf(life);
    Body copies;
    std::vector<Reference> copied;
    for (const Reference& write : life.writes) {
      if (isCovered(write, copied, When::Before, life.depth, references_)) continue;
      copied.push_back(write);
      copies.push_back(copyBack(write, life.depth));
    }
    const Scope& scope = scopeOf(life.uses[0]);
    copies_[scope.loopPositions[life.depth - 1]] = {makeNode(Guarded{last, copies})};
    return !last.empty();
  }

  /// Declares the variable, and gives each use its cell in one iteration's dense copy.
  std::vector<Affine> offsetsIn(const Life& life, const std::string& name) {
    const Reference& model = life.uses.front();
    const std::int64_t unit = bytesOf(model.access->type);
    std::vector<Affine> offsets(life.uses.size());
    std::int64_t cells = 1;
    for (std::size_t d = 0; d < model.access->subscripts.size(); ++d) {
      Affine origin = model.access->subscripts[d];
      const std::vector<const Loop*>& loops = scopeOf(model).cursor.loops;
      for (std::size_t level = life.depth; level < loops.size(); ++level)
        origin = origin.without(loops[level]->counter);
      const Span span = spanFrom(origin, life, d);
      cells = checkedMultiply(cells, span.count());
      for (std::size_t index = 0; index < offsets.size(); ++index)
        offsets[index] = offsets[index] * span.count() +
                         (life.uses[index].access->subscripts[d] - origin - span.first);
    }
    if (cells > mostPrivateBytes / unit) refuse("a copy of " + array_ + " would be over 1 MiB");
    Array& local = result_.arrays[name];
    local = {.storage = Storage::Local, .bytes = cells * unit};
    local.strides.resize(life.depth);
    if (cells > 1) local.strides.push_back(unit);
    return offsets;
  }

  [[nodiscard]] Span spanFrom(const Affine& origin, const Life& life, std::size_t d) const {
    Span span{0, 0};
    bool any = false;
    for (const Reference& use : life.uses) {
      const Range range = rangeOf(use.access->subscripts[d] - origin, scopeOf(use).cursor.domain);
      if (!range.min || !range.max) refuse("a copy of " + array_ + " has no constant size");
      if (*range.min > *range.max) continue;
      span = std::exchange(any, true)
                 ? Span{std::min(span.first, *range.min), std::max(span.last, *range.max)}
                 : Span{*range.min, *range.max};
    }
    return span;
  }

  [[nodiscard]] bool isOverwrittenByLaterLife(const Life& life) const {
    return std::any_of(&life + 1, lives_.data() + lives_.size(), [&](const Life& later) {
      const std::size_t depth = commonLoopCount(scopeOf(life.uses[0]), scopeOf(later.uses[0]));
      return isCountedFrom(later.uses[0], depth) && isCountedFrom(life.uses[0], depth) &&
             std::ranges::all_of(life.writes, [&](const Reference& write) {
               return isCovered(write, later.writes, When::After, depth, references_);
             });
    });
  }

  /// Holds in the last iteration of each loop that only repeats the life's writes.
  [[nodiscard]] Constraints lastIterationsOf(const Life& life) const {
    Constraints conditions;
    for (std::size_t level = 0; level < life.depth; ++level) {
      const Loop& loop = *scopeOf(life.uses[0]).cursor.loops[level];
      const auto repeats = [&](const Reference& write) {
        return isCountedFrom(write, level) && !usesVariable(*write.access, loop.counter) &&
               std::ranges::count_if(scopeOf(write).cursor.domain, [&](const Affine& bound) {
                 return bound.uses(loop.counter);
               }) == std::ssize(loop.bounds);
      };
      const std::optional<Affine> last = soleBound(loop, -1);
      if (last && std::ranges::all_of(life.writes, repeats))
        conditions.push_back(Affine::of(loop.counter) - *last);
    }
    return conditions;
  }

  /// Stores from the variable, in copies of the loops around a write.
  NodePtr copyBack(const Reference& write, std::size_t depth) {
    const Cursor& cursor = scopeOf(write).cursor;
    Statement copy = *write.statement;
    copy.value = makeLoad(cells_.at({write.position, write.access->subscripts}));
    NodePtr nest = makeNode(Guarded{cursor.domain, {makeNode(std::move(copy))}});
    for (std::size_t level = cursor.loops.size(); level-- > depth;) {
      Loop loop = *cursor.loops[level];
      loop.body = {nest};
      const std::string counter = names_.fresh(loop.counter + ".o");
      nest = makeNode(reindexed(loop, counter, Affine::of(counter)));
    }
    return nest;
  }

  Body withCopies(const Body& body, std::size_t& next, const Cursor& cursor = {}) const {
    Body result;
    for (const NodePtr& node : body) {
      const auto copies = copies_.find(next++);
      const Cursor inner = node->loop() != nullptr      ? cursor.inside(*node->loop())
                           : node->guarded() != nullptr ? cursor.inside(*node->guarded())
                                                        : cursor;
      Body children = withCopies(bodyOf(*node), next, inner);
      if (copies != copies_.end())
        append(children, simplify(copies->second, joined(inner.domain, tree_.assumptions)));
      result.push_back(withBody(node, std::move(children)));
    }
    return result;
  }

  const Tree& tree_;
  Tree result_;
  NameSupply names_;
  std::string array_;
  References references_;
  std::vector<Reference> uses_;
  std::vector<Life> lives_; ///< In program order.
  /// By position and subscripts.
  std::map<std::pair<std::size_t, std::vector<Affine>>, Access> cells_;
  /// What to append to the loop at a position.
  std::map<std::size_t, Body> copies_;
};

} // namespace

Tree privatize(const Tree& tree, const std::string& array) { return Privatizer(tree, array).run(); }

} // namespace loopswap
