#include "passes/analysis/dependences.h"

#include "passes/analysis/integer_sets.h"
#include "passes/analysis/references.h"
#include "passes/tree/error.h"
#include "passes/tree/reduction.h"

#include <fmt/format.h>

#include <algorithm>

namespace loopswap {
namespace {

constexpr std::size_t maxDependences = 500'000;

bool setsControl(const Loop& loop) {
  bool sets = false;
  forEachStatement(loop.body, {}, [&](const Statement& statement, const Cursor&) {
    sets |= sameAccess(statement.target, loop.control);
  });
  return sets;
}

class DependenceFinder {
public:
  explicit DependenceFinder(const Tree& tree)
      : tree_(tree), references_(collectReferences(tree.body, tree.assumptions)) {}

  Dependences find() && {
    recordStatements();
    const auto byArray = references_.byArray();
    for (const auto& [name, uses] : byArray)
      connect(uses, uses, tree_.mayAlias.contains({name, name}));
    for (const auto& [a, b] : tree_.mayAlias) {
      if (a == b || !byArray.contains(a) || !byArray.contains(b)) continue;
      connect(byArray.at(a), byArray.at(b), true);
      connect(byArray.at(b), byArray.at(a), true);
    }
    return std::move(result_);
  }

private:
  /// A way in which two accesses meet: carried by a loop, or by none.
  struct Meeting {
    const Loop* carrier = nullptr;
    std::size_t relation = 0;
  };

  void recordStatements() {
    std::vector<Reference> controlReads;
    for (const Reference& reference : references_.all) {
      if (!reference.writes) continue;
      const Statement& statement = *reference.statement;
      const Scope& scope = references_.scopeOf(reference);
      result_.statements[statement.id] = {countersOf(scope), scope.cursor.domain, statement.line};
      if (const auto reduction = matchReduction(statement)) reductions_[statement.id] = *reduction;
      // What runs under a control must stay after the statement that computes it. A While that
      // sets its own is held in place by that store.
      for (const Loop* loop : scope.cursor.loops)
        if (loop->kind == LoopKind::Let || (loop->kind == LoopKind::While && !setsControl(*loop)))
          controlReads.push_back(
              {&loop->control, &statement, false, reference.scope, reference.position});
    }
    std::erase_if(references_.all, [](const Reference& r) { return r.statement == nullptr; });
    references_.all.insert(references_.all.end(), controlReads.begin(), controlReads.end());
  }

  [[nodiscard]] std::optional<ReductionKind> accumulationOf(const Reference& reference) const {
    const auto found = reductions_.find(reference.statement->id);
    if (found == reductions_.end() || !sameAccess(*reference.access, reference.statement->target))
      return std::nullopt;
    return found->second;
  }

  [[nodiscard]] bool commute(const Reference& a, const Reference& b) const {
    const Access& access = *a.access;
    const std::vector<std::int64_t>& strides = tree_.array(access.array).strides;
    const bool wholeCells = !access.indirect && !b.access->indirect &&
                            (strides.empty() || strides.back() % bytesOf(access.type) == 0);
    const std::optional<ReductionKind> kind = accumulationOf(a);
    return kind && kind == accumulationOf(b) && access.type == b.access->type && wholeCells;
  }

  const std::vector<Meeting>& meetings(std::size_t scopeA, std::size_t scopeB,
                                       const Constraints& overlap) {
    auto [entry, added] = meetings_.try_emplace({scopeA, scopeB, overlap});
    std::vector<Meeting>& found = entry->second;
    if (!added) return found;
    const Scope& a = references_.scopes[scopeA];
    const Scope& b = references_.scopes[scopeB];
    const Constraints pairs = iterationPairs(a, b);
    const auto addIfPossible = [&](const Loop* carrier, Constraints relation) {
      if (!hasIntegerPoint(joined(relation, pairs))) return;
      found.push_back({carrier, result_.relations.size()});
      result_.relations.push_back(std::move(relation));
    };
    Constraints sameOuterIteration = overlap;
    for (std::size_t level = 0; level < commonLoopCount(a, b); ++level) {
      const Loop* loop = a.cursor.loops[level];
      if (loop->kind != LoopKind::Let)
        addIfPossible(loop, joined(sameOuterIteration, {advanceOf(*loop) - 1}));
      requireEqual(sameOuterIteration, advanceOf(*loop), 0);
    }
    addIfPossible(nullptr, sameOuterIteration);
    return found;
  }

  /// References in one scope to the same cells meet any other alike.
  static std::vector<std::size_t> classesOf(const std::vector<Reference>& references) {
    std::map<std::tuple<std::size_t, Type, bool, std::vector<Affine>>, std::size_t> known;
    std::vector<std::size_t> classes;
    classes.reserve(references.size());
    for (const Reference& reference : references) {
      const Access& access = *reference.access;
      classes.push_back(
          known
              .try_emplace({reference.scope, access.type, !!access.indirect, access.subscripts},
                           known.size())
              .first->second);
    }
    return classes;
  }

  const std::vector<Meeting>& meetingsOf(const Reference& source, const Reference& sink,
                                         bool anywhere) {
    static const std::vector<Meeting> none;
    if (anywhere) return meetings(source.scope, sink.scope, {});
    const Array& array = tree_.array(source.access->array);
    if (areApartByGcdTest(*source.access, *sink.access, array)) return none;
    return meetings(source.scope, sink.scope,
                    overlapOf(*source.access, *sink.access, references_.scopeOf(sink), array));
  }

  void connect(const std::vector<Reference>& sources, const std::vector<Reference>& sinks,
               bool anywhere) {
    const std::string& array = sources.front().access->array;
    const std::vector<std::size_t> sourceClasses = classesOf(sources);
    const std::vector<std::size_t> sinkClasses = classesOf(sinks);
    const std::size_t width = std::ranges::max(sinkClasses) + 1;
    std::vector<std::vector<const std::vector<Meeting>*>> known(std::ranges::max(sourceClasses) +
                                                                1);
    for (std::size_t from = 0; from < sources.size(); ++from)
      for (std::size_t to = 0; to < sinks.size(); ++to) {
        const Reference& source = sources[from];
        const Reference& sink = sinks[to];
        if (!source.writes && !sink.writes) continue;
        std::vector<const std::vector<Meeting>*>& ofSource = known[sourceClasses[from]];
        ofSource.resize(width);
        const std::vector<Meeting>*& found = ofSource[sinkClasses[to]];
        if (found == nullptr) found = &meetingsOf(source, sink, anywhere);
        for (const Meeting& meeting : *found) {
          if (meeting.carrier == nullptr && source.position >= sink.position) continue;
          result_.all.push_back({source.statement->id, sink.statement->id, source.writes,
                                 sink.writes, array,
                                 meeting.carrier != nullptr ? meeting.carrier->counter : "",
                                 !anywhere && commute(source, sink), meeting.relation});
        }
        if (result_.all.size() > maxDependences)
          throw Error(Error::Kind::Limit,
                      fmt::format("the nest has more than {} dependences", maxDependences),
                      source.statement->line);
      }
  }

  const Tree& tree_;
  References references_;
  Dependences result_;
  std::map<int, ReductionKind> reductions_;
  std::map<std::tuple<std::size_t, std::size_t, Constraints>, std::vector<Meeting>> meetings_;
};

const char* kindOf(const Dependence& dependence) {
  if (!dependence.sourceWrites) return "anti";
  return dependence.sinkWrites ? "output" : "flow";
}

} // namespace

std::string Dependences::describe(const Dependence& dependence) const {
  return fmt::format(
      "{} dependence on {} from line {} to line {}, {}", kindOf(dependence), dependence.array,
      statements.at(dependence.source).line, statements.at(dependence.sink).line,
      dependence.carrier.empty() ? "within one iteration" : "carried by " + dependence.carrier);
}

Dependences computeDependences(const Tree& tree) { return DependenceFinder(tree).find(); }

} // namespace loopswap
