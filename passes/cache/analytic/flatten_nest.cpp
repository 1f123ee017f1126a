#include "passes/cache/analytic/flat_nest.h"

#include "passes/tree/walk.h"

#include <bit>
#include <cmath>
#include <ranges>
#include <utility>

namespace loopswap::model {
namespace {

/// Above any line or page.
constexpr std::uint64_t largestAlignment = std::uint64_t{1} << 30U;
/// A prefetcher follows this many runs of lines at once. It steps over a gap of up to two lines,
/// and misses the first two lines of each run before it has found the run.
constexpr double mostPrefetchedRuns = 16;
constexpr double prefetchedGapBytes = 128;
constexpr double prefetchTrainingBytes = 128;
/// A loop is taken for a wavefront if it has this many times more work in its middle than at either
/// end.
constexpr double wavefrontPeakFactor = 4;
constexpr double smallestPageBytes = 4096;

double alignmentOf(double bytes) {
  if (std::abs(bytes) >= 0x1p63) return largestAlignment;
  const std::uint64_t bits = static_cast<std::uint64_t>(std::abs(bytes)) | largestAlignment;
  return static_cast<double>(bits & -bits);
}

/// The share of a reference's misses that a prefetcher sees coming.
double streamingShare(const MemoryReference& reference, std::span<const ValueRange> hulls) {
  double run = reference.bytes;
  double runs = 1;
  const std::vector<Linear::Term>& terms = reference.offset.terms;
  for (auto term = terms.rbegin(); term != terms.rend() && runs <= mostPrefetchedRuns; ++term) {
    const double count = hulls[term->depth].count();
    if (std::abs(term->factor) <= run + prefetchedGapBytes)
      run += std::abs(term->factor) * (count - 1);
    else
      runs *= count;
  }
  return std::max(0.0, 1 - (prefetchTrainingBytes / run));
}

double jumpOf(const Linear& offset, std::span<const ValueRange> hulls) {
  for (const auto& [depth, factor] : offset.terms | std::views::reverse)
    if (std::abs(factor) * hulls[depth].count() > smallestPageBytes) return std::abs(factor);
  return 0;
}

/// A hash of the factors. Irrational weights keep different factors from giving the same sum.
double paceOf(const Linear& offset) {
  double pace = 1;
  for (const auto& [depth, factor] : offset.terms)
    pace += factor * std::sqrt(static_cast<double>(depth) + 1.5);
  return pace;
}

bool holdsRealLoop(const Body& body) {
  return std::ranges::any_of(body, [](const NodePtr& node) {
    const Loop* loop = node->loop();
    return (loop != nullptr && !isLaneLoop(*loop)) || holdsRealLoop(bodyOf(*node));
  });
}

void describeLoops(StatementSite& site) {
  const Domain& domain = site.domain;
  Point point(domain.depth());
  for (std::size_t depth = 0; depth < domain.depth(); ++depth) {
    const ValueRange range = domain.range(depth, point);
    const double middle = std::floor((range.first + range.last) / 2);
    const auto workAt = [&](double value) {
      point[depth] = value;
      return domain.roughCount(depth + 1, point);
    };
    site.bends.push_back(domain.steers(depth));
    // Only both ends running tells a wavefront from a remainder, which comes and goes.
    const auto isLowEnd = [&](double end) {
      return workAt(end) > 0 && workAt(middle) > wavefrontPeakFactor * workAt(end);
    };
    site.peaks.push_back(domain.steers(depth) && isLowEnd(range.first) && isLowEnd(range.last));
    site.typicalCounts.push_back(std::max(1.0, range.count()));
    point[depth] = middle;
  }
}

class Flattener {
public:
  FlatNest flatten(std::span<const CalledNest> nests) && {
    const Loop calls{.counter = "<call>", .bounds = boundsBetween("<call>", 0, 1)};
    scope_.enter(calls);
    for (const CalledNest& called : nests) addNest(called);
    nest_.calls.endSite = nest_.sites.size();
    assignLayouts(nest_);
    assignAlignments(nest_.calls, 0);
    return std::move(nest_);
  }

private:
  void addNest(const CalledNest& called) {
    tree_ = called.tree;
    inputs_ = called.inputs;
    parameters_ = tree_->typicalValues();
    addBody(tree_->body, nest_.calls);
    for (const auto& [name, index] : std::exchange(arrays_, {}))
      if (nest_.layouts[index].baseKnown)
        arraysOfEarlierNests_.emplace(inputs_[tree_->array(std::string(name)).input], index);
  }

  void addBody(const Body& body, NestNode& parent) {
    for (const NodePtr& node : body) {
      const CounterScope::Mark outside = scope_.mark();
      if (const Statement* statement = node->statement()) addStatement(*statement, parent);
      if (const Loop* loop = node->loop()) addLoop(*loop, parent);
      if (const Guarded* guarded = node->guarded()) {
        scope_.assume(guarded->conditions);
        addBody(guarded->body, parent);
      }
      scope_.restore(outside);
    }
  }

  void addLoop(const Loop& loop, NestNode& parent) {
    scope_.enter(loop);
    if (isLaneLoop(loop) && !holdsRealLoop(loop.body)) {
      const std::size_t outerVector = vectorDepth_;
      if (loop.kind == LoopKind::Vector) vectorDepth_ = scope_.depth() - 1;
      addBody(loop.body, parent);
      vectorDepth_ = outerVector;
      return;
    }
    NestNode unit{.firstSite = nest_.sites.size()};
    addBody(loop.body, unit);
    unit.endSite = nest_.sites.size();
    if (!unit.children.empty()) parent.children.push_back(std::move(unit));
  }

  void addStatement(const Statement& statement, NestNode& parent) {
    std::vector<const Access*> accesses = readsOf(statement);
    accesses.push_back(&statement.target);
    std::erase_if(accesses,
                  [&](const Access* access) { return !isInMemory(tree_->array(access->array)); });
    if (accesses.empty()) return;
    StatementSite site{scope_.domain(), scope_.hulls()};
    if (site.domain.knownEmpty()) return;
    const double instances = site.domain.count() / 2;
    for (const Access* access : accesses) addReference(statement, *access, instances, site);
    if (site.references.empty()) return;
    describeLoops(site);

    if (parent.children.empty() || !parent.children.back().children.empty())
      parent.children.push_back({.firstSite = nest_.sites.size()});
    nest_.sites.push_back(std::move(site));
    parent.children.back().endSite = nest_.sites.size();
    nest_.depth = std::max(nest_.depth, scope_.depth());
  }

  void addReference(const Statement& statement, const Access& access, double instances,
                    StatementSite& site) {
    const bool written = &access == &statement.target;
    ResolvedAffine offset = scope_.offsetOf(access, tree_->array(access.array));
    // What the data decides is the same in each call.
    offset.bytes.addTerm(0, -offset.bytes.factorAt(0));
    MemoryReference reference{.array = indexOf(access.array),
                              .report = reportOf(statement, access, offset.guessed),
                              .offset = std::move(offset.bytes),
                              .bytes = static_cast<double>(bytesOf(access.type)),
                              .written = written};
    const double laneStep = std::abs(reference.offset.factorAt(vectorDepth_));
    const bool wholeVector = vectorDepth_ != 0 && laneStep <= reference.bytes && !offset.guessed;
    nest_.reports[reference.report].accesses +=
        wholeVector ? instances / site.hulls[vectorDepth_].count() : instances;
    if (written && statement.nonTemporal) {
      nest_.nonTemporalBytes += instances * reference.bytes;
      return;
    }
    // A cell that never moves stays in a register or in the first level. Such cells are often
    // scalars side by side, which would otherwise each count as a line and a page of their own.
    if (reference.offset.terms.empty()) return;
    for (MemoryReference& twin : site.references) {
      if (twin.array != reference.array || twin.offset != reference.offset) continue;
      twin.written = twin.written || written;
      twin.bytes = std::max(twin.bytes, reference.bytes);
      return;
    }
    reference.streaming =
        access.indirect && offset.guessed ? 0 : streamingShare(reference, site.hulls);
    reference.jumpBytes = jumpOf(reference.offset, site.hulls);
    reference.pace = paceOf(reference.offset);
    site.references.push_back(std::move(reference));
  }

  std::size_t indexOf(const std::string& name) {
    const auto [entry, isNew] = arrays_.try_emplace(name, nest_.layouts.size());
    if (!isNew) return entry->second;
    const Array& array = tree_->array(name);
    ArrayLayout layout{.baseKnown =
                           array.storage == Storage::Memory && array.input < inputs_.size()};
    if (layout.baseKnown) {
      const auto earlier = arraysOfEarlierNests_.find(inputs_[array.input]);
      if (earlier != arraysOfEarlierNests_.end()) return entry->second = earlier->second;
      layout.base = static_cast<double>(inputs_[array.input] % largestAlignment);
    }
    for (std::size_t d = 0; array.storage != Storage::Rows && d + 1 < array.strides.size(); ++d)
      if (const double stride = std::abs(static_cast<double>(array.strides[d]));
          stride > smallestHoleBytes)
        layout.strides.push_back(stride);
    nest_.layouts.push_back(std::move(layout));
    return entry->second;
  }

  /// The pieces of a statement list its references in the same order.
  std::size_t reportOf(const Statement& statement, const Access& access, bool indirect) {
    const bool written = &access == &statement.target;
    if (lastStatement_ != &statement) readsSoFar_.clear();
    lastStatement_ = &statement;
    const int ordinal = written ? -1 : readsSoFar_[access.array]++;
    const auto [entry, isNew] = reports_.try_emplace(
        {statement.id, statement.line, access.array, ordinal}, nest_.reports.size());
    if (isNew) nest_.reports.push_back({access.array, statement.line, written, indirect});
    return entry->second;
  }

  void assignAlignments(NestNode& loop, std::size_t depth) {
    loop.alignments.assign(nest_.layouts.size(), largestAlignment);
    for (std::size_t s = loop.firstSite; s < loop.endSite; ++s) {
      for (const MemoryReference& reference : nest_.sites[s].references) {
        double& alignment = loop.alignments[reference.array];
        alignment = std::min(alignment, alignmentIn(nest_.sites[s], reference, depth));
      }
    }
    for (NestNode& child : loop.children)
      if (!child.children.empty()) assignAlignments(child, depth + 1);
  }

  [[nodiscard]] double alignmentIn(const StatementSite& site, const MemoryReference& reference,
                                   std::size_t depth) const {
    double alignment = largestAlignment;
    const auto movesBy = [&](double bytes) { alignment = std::min(alignment, alignmentOf(bytes)); };
    for (std::size_t d = 0; d + 1 < reference.rank; ++d)
      movesBy(nest_.layouts[reference.array].strides[d]);
    for (const auto& [counter, factor] : reference.subscripts[reference.rank - 1].terms) {
      if (counter <= depth) movesBy(factor);
      for (const Linear& bound : site.domain.boundsAt(counter))
        for (const Linear::Term& term : std::span(bound.terms).first(bound.terms.size() - 1))
          movesBy(factor * std::ceil(std::abs(term.factor / bound.terms.back().factor)));
    }
    return alignment;
  }

  // These three are of the nest at hand.
  const Tree* tree_ = nullptr;
  std::span<const protocol::Word> inputs_;
  Valuation parameters_;
  CounterScope scope_{parameters_};
  FlatNest nest_;
  std::size_t vectorDepth_ = 0; ///< 0 outside a Vector loop.
  std::map<std::string_view, std::size_t> arrays_;
  std::map<protocol::Word, std::size_t> arraysOfEarlierNests_; ///< By address.
  std::map<std::tuple<int, std::uint32_t, std::string_view, int>, std::size_t> reports_;
  const Statement* lastStatement_ = nullptr;
  std::map<std::string_view, int> readsSoFar_;
};

} // namespace

FlatNest flattenNests(std::span<const CalledNest> nests) { return Flattener().flatten(nests); }

} // namespace loopswap::model
