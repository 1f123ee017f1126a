#include "passes/plan/generators/fusion_groups.h"

#include "passes/analysis/index_forms.h"
#include "passes/cache/count_instances.h"
#include "passes/plan/generators/short_loops.h"
#include "passes/transform/loop_editing.h"
#include "passes/tree/lanes.h"

#include <algorithm>
#include <limits>
#include <ranges>

namespace loopswap::fusion {
namespace {

constexpr std::size_t mostFusedLoops = 24;
/// The widest stencil that is looked for.
constexpr std::int64_t longestLag = 8;
/// A longer body spills more than fusing saves.
constexpr double mostFusedOperations = 160;
/// A loop whose iterations each touch more than this share of its data is no sweep.
constexpr double largestRowShare = 0.125;
/// Stands for a distance that has no known limit.
constexpr std::int64_t unlimited = std::numeric_limits<std::int32_t>::max();

bool accumulatesIn(const Loop& loop, const Statement& statement) {
  return !usesVariable(statement.target, loop.counter);
}

/// Finds the groups of one body.
class Grouper {
public:
  Grouper(std::span<const Sibling> siblings, const Cursor& around, const StageInput& input)
      : around_(around), tree_(input.tree),
        cachedBytes_(double(input.machine.caches.second().bytes) / 2), siblings_(siblings) {}

  [[nodiscard]] std::vector<Group> sweeps() const {
    const Sibling& busiest = *std::ranges::max_element(siblings_, {}, &Sibling::work);
    if (busiest.depth < 2) return {};
    std::vector<Group> groups = groupsOf([&](const Group& group, const Sibling& next) {
      std::optional<Member> member;
      if (next.loop == nullptr) return member;
      const bool advances = advancesLike(next, busiest);
      if (advances ? !isSweep(next) : next.work > busiest.work * largestRowShare) return member;
      return placed(group, {&next, advances});
    });
    for (Group& group : groups) {
      delayProducers(group);
      std::erase_if(group, [](const Member& member) { return !member.lag; });
    }
    std::erase_if(groups, [&](const Group& group) {
      return std::ranges::count(group, true, &Member::advances) < 2 ||
             !(passesTemporary(group) || sharesUncachedData(group) || hasSumBesideOthers(group));
    });
    return groups;
  }

  [[nodiscard]] std::vector<Group> innermostLoops() const {
    std::vector<Group> groups = groupsOf([&](const Group& group, const Sibling& next) {
      return isStreamOrSum(next) && fitsBehind(group, next) ? placed(group, {&next}) : std::nullopt;
    });
    std::erase_if(groups, [&](const Group& group) {
      const bool inStep = std::ranges::all_of(group, [&](const Member& member) {
        return member.lag == 0 && hasSameRange(member.loop(), group.front().loop());
      });
      if (group.size() < 2) return true;
      if (passesTemporary(group) || sharesUncachedData(group)) return false;
      return !inStep || !(hasSumBesideOthers(group) || std::ranges::any_of(group, isDependent));
    });
    return groups;
  }

private:
  /// `admit` gives the member that a sibling would be, if it could join a group.
  template <typename Admit> [[nodiscard]] std::vector<Group> groupsOf(const Admit& admit) const {
    std::vector<Group> groups(1);
    ArrayUses fused;
    // The nodes that are left out and must follow the group. Nothing that needs them can join it.
    ArrayUses following;
    for (const Sibling& next : siblings_) {
      const bool mayJoin =
          groups.back().size() < mostFusedLoops && !next.uses.conflictsWith(following, tree_);
      std::optional<Member> member = mayJoin ? admit(groups.back(), next) : std::nullopt;
      if (!member && !groups.back().empty()) {
        member = admit({}, next);
        if (member && !member->advances) member.reset();
        if (member) {
          groups.emplace_back();
          fused = following = {};
        }
      }
      if (member) {
        groups.back().push_back(std::move(*member));
        fused.add(next.uses);
      } else if (next.uses.conflictsWith(fused, tree_) ||
                 next.uses.conflictsWith(following, tree_)) {
        following.add(next.uses);
      }
    }
    return groups;
  }

  /// The most that the position of `a` exceeds that of `b` where the two touch one cell.
  [[nodiscard]] std::optional<std::int64_t> distanceOf(const Member& a, const Reference& first,
                                                       const Member& b,
                                                       const Reference& second) const {
    const std::string& name = first.access->array;
    if ((!first.writes && !second.writes) || !tree_.mayOverlap(name, second.access->array))
      return std::nullopt;
    const Scope& from = a.sibling->references.scopeOf(first);
    const Scope& to = b.sibling->references.scopeOf(second);
    Constraints pairs = iterationPairs(from, to);
    if (name == second.access->array && !tree_.mayAlias.contains({name, name})) {
      if (areApartByGcdTest(*first.access, *second.access, tree_.array(name))) return std::nullopt;
      pairs = joined(pairs, overlapOf(*first.access, *second.access, to, tree_.array(name)));
    }
    const Range range = rangeOf(a.position() - primed(b.position(), to), pairs);
    if (range.bounded() && *range.min > *range.max) return std::nullopt;
    return std::clamp(range.max.value_or(unlimited), -unlimited, unlimited);
  }

  [[nodiscard]] std::optional<std::int64_t> distanceOf(const Member& a, const Member& b) const {
    std::optional<std::int64_t> most;
    if (!a.sibling->uses.conflictsWith(b.sibling->uses, tree_)) return most;
    for (const Reference& first : a.sibling->references.all)
      for (const Reference& second : b.sibling->references.all)
        most = std::max(most, distanceOf(a, first, b, second));
    return most;
  }

  static std::int64_t greatestLagOf(const Group& group) {
    std::int64_t lag = 0;
    for (const Member& member : group)
      if (member.advances) lag = std::max(lag, member.lag.value_or(0));
    return lag;
  }

  /// With the least lag that keeps its dependences on the group, unless that is too long.
  [[nodiscard]] std::optional<Member> placed(const Group& group, Member next) const {
    if (next.advances) next.lag = 0;
    for (const Member& earlier : group) {
      const std::optional<std::int64_t> distance = distanceOf(earlier, next);
      if (distance == unlimited) return std::nullopt;
      if (distance && earlier.lag)
        next.lag = std::max(next.lag, std::optional(*earlier.lag + *distance));
      next.distances.push_back(distance);
    }
    if (next.advances && next.lag > greatestLagOf(group) + longestLag) return std::nullopt;
    return next;
  }

  [[nodiscard]] bool writesTemporary(const Member& member) const {
    return std::ranges::any_of(member.sibling->uses.written, [&](const std::string& name) {
      return isLocalArray(tree_.array(name));
    });
  }

  /// A temporary that is written as late as possible keeps the fewest rows.
  void delayProducers(Group& group) const {
    const std::int64_t limit = greatestLagOf(group) + longestLag;
    for (std::size_t index = group.size(); index-- > 0;) {
      Member& member = group[index];
      if (member.lag && !writesTemporary(member)) continue;
      std::optional<std::int64_t> latest;
      for (const Member& later : std::span(group).subspan(index + 1))
        if (const auto distance = later.distances[index]; distance && later.lag)
          latest = std::min(latest.value_or(unlimited), *later.lag - *distance);
      if (latest) member.lag = member.advances ? std::min(*latest, limit) : *latest;
    }
  }

  /// Whether its counter walks through the rows that the model's does, and not along one of them.
  [[nodiscard]] bool advancesLike(const Sibling& next, const Sibling& model) const {
    if (std::abs(next.trips - model.trips) > std::max<double>(longestLag, model.trips / 8))
      return false;
    const auto stepOf = [&](const Sibling& owner, const Reference& use) {
      return byteOffsetOf(*use.access, tree_.array(use.access->array))
          .factorOf(owner.loop->counter);
    };
    const auto movesAlike = [&](const Sibling& other) {
      if (other.loop == nullptr || other.depth != model.depth) return false;
      for (const Reference& own : next.references.all)
        for (const Reference& theirs : other.references.all)
          if (own.access->array == theirs.access->array && stepOf(next, own) != 0 &&
              stepOf(next, own) == stepOf(other, theirs))
            return true;
      return false;
    };
    return next.depth >= model.depth || std::ranges::any_of(siblings_, movesAlike);
  }

  /// For each array, roughly the bytes that the loops from `level` inward touch.
  [[nodiscard]] std::map<std::string, double> footprintOf(const Sibling& sibling,
                                                          std::size_t level) const {
    std::map<std::string, double> footprint;
    const Valuation parameters = tree_.typicalValues();
    std::map<const Loop*, double> trips;
    forEachLoop(sibling.body, around_, [&](const Loop& loop, const Cursor& outside) {
      trips[&loop] = countInstances(outside.inside(loop), parameters) /
                     std::max(1.0, countInstances(outside, parameters));
    });
    for (const Reference& use : sibling.references.all) {
      if (isScalarVariable(tree_.array(use.access->array))) continue;
      auto bytes = static_cast<double>(bytesOf(use.access->type));
      for (const Loop* loop :
           sibling.references.scopeOf(use).cursor.loops | std::views::drop(level))
        if (usesVariable(*use.access, loop->counter)) bytes *= trips.at(loop);
      footprint[use.access->array] = std::max(footprint[use.access->array], bytes);
    }
    return footprint;
  }

  static double totalOf(const std::map<std::string, double>& footprint) {
    double bytes = 0;
    for (const double each : std::views::values(footprint)) bytes += each;
    return bytes;
  }

  /// A product of matrices is none: it needs its outer loop for a tiling of its own.
  [[nodiscard]] bool isSweep(const Sibling& sibling) const {
    return totalOf(footprintOf(sibling, 1)) <= largestRowShare * totalOf(footprintOf(sibling, 0));
  }

  /// Whether the outermost loop is all that lies around the body, and repeats it on the same data.
  [[nodiscard]] bool isTimeStep() const {
    if (around_.loops.size() != 1 || around_.loops.front()->kind != LoopKind::Sequential)
      return false;
    return std::ranges::none_of(siblings_, [&](const Sibling& sibling) {
      return sibling.loop != nullptr &&
             std::ranges::any_of(sibling.references.all, [&](const Reference& use) {
               return belongsToApplication(tree_.array(use.access->array)) &&
                      usesVariable(*use.access, around_.loops.front()->counter);
             });
    });
  }

  /// The sweeps of a time step are left to time tiling, which saves far more of their traffic.
  [[nodiscard]] bool sharesUncachedData(const Group& group) const {
    if (isTimeStep()) return false;
    std::map<std::string, double> all;
    double apart = 0;
    for (const Member& member : group)
      for (const auto& [name, bytes] : footprintOf(*member.sibling, 0)) {
        all[name] = std::max(all[name], bytes);
        apart += bytes;
      }
    constexpr double mostTrafficLeft = 0.85;
    return totalOf(all) > cachedBytes_ && totalOf(all) <= mostTrafficLeft * apart;
  }

  [[nodiscard]] bool passesTemporary(const Group& group) const {
    std::set<std::string> written;
    for (const Member& member : group) {
      for (const std::string& name : member.sibling->uses.all)
        if (written.contains(name) && isLocalArray(tree_.array(name))) return true;
      written.insert(member.sibling->uses.written.begin(), member.sibling->uses.written.end());
    }
    return false;
  }

  /// A sum of reals takes the latency of an addition for each term, and leaves the rest of the
  /// processor idle.
  static bool hasSumBesideOthers(const Group& group) {
    const auto sums = [](const Member& member) {
      const References& references = member.sibling->references;
      return std::ranges::any_of(references.all, [&](const Reference& use) {
        const std::vector<const Loop*>& loops = references.scopeOf(use).cursor.loops;
        return use.writes && isFloat(use.access->type) && loops.size() == member.sibling->depth &&
               !usesVariable(*use.access, loops.back()->counter);
      });
    };
    return std::ranges::any_of(group, sums) && std::ranges::all_of(group, [&](const Member& each) {
             return each.lag == 0 && hasSameRange(each.loop(), group.front().loop());
           });
  }

  static bool isDependent(const Member& member) {
    return std::ranges::any_of(member.distances, [](const auto& each) { return each.has_value(); });
  }

  static bool hasSameRange(const Loop& a, const Loop& b) {
    return std::ranges::is_permutation(a.bounds,
                                       substitute(b.bounds, b.counter, Affine::of(a.counter)));
  }

  /// A recurrence, a scatter or a strided access would keep the whole group out of vectors.
  [[nodiscard]] bool isStreamOrSum(const Sibling& next) const {
    if (next.depth != 1 || next.trips <= longestShortLoop) return false;
    const Member self{&next};
    for (const Reference& use : next.references.all) {
      const Array& array = tree_.array(use.access->array);
      if (!isScalarVariable(array) &&
          patternOf(*use.access, array, next.loop->counter) >= LanePattern::Strided)
        return false;
      if (!use.writes || accumulatesIn(*next.loop, *use.statement)) continue;
      for (const Reference& other : next.references.all)
        if (distanceOf(self, other, self, use) > 0) return false;
    }
    return true;
  }

  /// Streams come first and sums last, so that one cut can part them again within a strip. Short
  /// loops overlap as they are.
  [[nodiscard]] bool fitsBehind(const Group& group, const Sibling& next) const {
    if (group.empty()) return true;
    const auto sums = [](const Sibling& each) {
      return firstAccumulationOf(*each.loop) < each.loop->body.size();
    };
    const auto streams = [&](const Sibling& each) {
      return std::ranges::any_of(each.references.all, [&](const Reference& use) {
        return use.writes && !isScalarVariable(tree_.array(use.access->array)) &&
               !accumulatesIn(*each.loop, *use.statement);
      });
    };
    double operations = next.operations;
    for (const Member& member : group) operations += member.sibling->operations;
    const Sibling& last = *group.back().sibling;
    if (operations > mostFusedOperations || std::abs(next.trips - last.trips) > longestLag)
      return false;
    if (sums(last)) return sums(next) && !streams(next);
    return !sums(next) || next.trips > longestOverlappingSum;
  }

  const Cursor& around_;
  const Tree& tree_;
  double cachedBytes_;
  std::span<const Sibling> siblings_;
};

} // namespace

double workOf(const Body& body, const Cursor& around, const Valuation& parameters) {
  double work = 0;
  for (const NodePtr& node : body) {
    if (const Statement* statement = node->statement())
      work += operationsOf(*statement);
    else if (const Guarded* guard = node->guarded(); guard != nullptr && isStraightLine(*node))
      work += workOf(guard->body, {}, parameters);
  }
  work *= work > 0 ? countInstances(around, parameters) : 0;
  for (const NodePtr& node : body)
    if (!isStraightLine(*node))
      work += workOf(bodyOf(*node),
                     node->loop() != nullptr ? around.inside(*node->loop())
                                             : around.inside(*node->guarded()),
                     parameters);
  return work;
}

Sibling::Sibling(const NodePtr& node, const Cursor& around, const Tree& tree)
    : body{node}, uses(node), references(collectReferences(body, around.domain)),
      loop(isPlainLoop(node) ? node->loop() : nullptr) {
  std::set<std::tuple<std::size_t, std::string, std::vector<Affine>, bool, bool>> seen;
  std::erase_if(references.all, [&](const Reference& use) {
    const Access& access = *use.access;
    return !seen.emplace(use.scope, access.array, access.subscripts, !!access.indirect, use.writes)
                .second;
  });
  if (loop == nullptr) return;
  const Valuation parameters = tree.typicalValues();
  const double runs = std::max(1.0, countInstances(around, parameters));
  trips = countInstances(around.inside(*loop), parameters) / runs;
  work = workOf(body, around, parameters);
  operations = work / runs / std::max(1.0, trips);
  for (const Scope& scope : references.scopes) depth = std::max(depth, scope.cursor.loops.size());
}

std::size_t firstAccumulationOf(const Loop& loop) {
  const auto accumulates = [&](const NodePtr& node) {
    return node->statement() != nullptr && accumulatesIn(loop, *node->statement());
  };
  return static_cast<std::size_t>(std::ranges::find_if(loop.body, accumulates) - loop.body.begin());
}

std::vector<Group> groupSweeps(std::span<const Sibling> siblings, const Cursor& around,
                               const StageInput& input) {
  return Grouper(siblings, around, input).sweeps();
}

std::vector<Group> groupInnermostLoops(std::span<const Sibling> siblings, const Cursor& around,
                                       const StageInput& input) {
  return Grouper(siblings, around, input).innermostLoops();
}

} // namespace loopswap::fusion
