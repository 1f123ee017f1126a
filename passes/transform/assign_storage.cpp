#include "passes/analysis/integer_sets.h"
#include "passes/analysis/references.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/staging.h"
#include "passes/transform/storage.h"
#include "passes/tree/error.h"

#include "passes/analysis/index_forms.h"
#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

namespace loopswap {
namespace {

/// Each pair of sites takes a few questions to compare.
constexpr std::size_t mostSitesToContract = 96;

/// Where some of a local's accesses stand, and their subscripts for the loops around its scope. If
/// an array is being contracted, its own subscripts follow those.
struct Site {
  std::size_t scope = 0;
  std::vector<Affine> cell;
  auto operator<=>(const Site&) const = default;
};

/// How sites that share values index their common storage.
struct Layout {
  struct Dimension {
    std::size_t subscript = 0;
    Affine origin;
    std::int64_t extent = 0;
    bool acrossVector = false;
    /// A rolling window: the subscript is taken modulo the extent, which is a power of two.
    bool wraps = false;
  };
  std::vector<Site> sites;
  std::vector<Dimension> dimensions;
  bool namedByLanes = true;
  bool insideParallel = false;
  bool sharedByThreads = false;
};

/// Masked lanes get cells too, so that whole vectors can be loaded and blended.
Constraints withAllLanes(const Cursor& cursor) {
  if (cursor.loops.empty() || cursor.loops.back()->kind != LoopKind::Vector) return cursor.domain;
  const Loop& vector = *cursor.loops.back();
  return joined(projectOut(cursor.domain, {vector.counter}).constraints, vector.bounds);
}

class LayoutPlanner {
public:
  explicit LayoutPlanner(const References& references) : references_(references) {}

  /// Locals that are used in the same places get the same answer.
  const std::vector<Layout>& layoutsFor(const std::set<Site>& sites, bool mayWrap) {
    const std::pair key(sites, mayWrap);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    return known_.emplace(key, plan({sites.begin(), sites.end()}, mayWrap)).first->second;
  }

private:
  [[nodiscard]] const Scope& scopeOf(const Site& site) const {
    return references_.scopes[site.scope];
  }

  /// How many outer loops never carry a value between two sites; none if they share no cell.
  [[nodiscard]] std::optional<std::size_t> privateDepth(const Site& a, const Site& b) const {
    const Scope& from = scopeOf(a);
    const Scope& to = scopeOf(b);
    Constraints pairs = iterationPairs(from, to);
    for (std::size_t d = 0; d < a.cell.size(); ++d)
      requireEqual(pairs, a.cell[d], primed(b.cell[d], to));
    if (a != b && !hasIntegerPoint(pairs)) return std::nullopt;
    std::size_t depth = 0;
    for (; depth < commonLoopCount(from, to); ++depth) {
      const Loop& loop = *from.cursor.loops[depth];
      const Affine advance = advanceOf(loop);
      const auto carries = [&](const Affine& step) {
        return hasIntegerPoint(joined(pairs, {step - 1}));
      };
      if (loop.kind == LoopKind::Vector) break;
      if (loop.kind != LoopKind::Let && (carries(advance) || (a != b && carries(-advance)))) break;
      requireEqual(pairs, advance, 0);
    }
    return depth;
  }

  [[nodiscard]] std::vector<Layout> plan(const std::vector<Site>& sites, bool mayWrap) const {
    std::vector<std::size_t> group(sites.size());
    std::iota(group.begin(), group.end(), 0);
    std::vector<std::size_t> depth(sites.size(), SIZE_MAX);
    for (std::size_t a = 0; a < sites.size(); ++a)
      for (std::size_t b = a; b < sites.size(); ++b) {
        const std::optional<std::size_t> shared = privateDepth(sites[a], sites[b]);
        if (!shared) continue;
        const std::size_t kept = group[a];
        const std::size_t absorbed = group[b];
        depth[kept] = std::min({depth[kept], depth[absorbed], *shared});
        std::ranges::replace(group, absorbed, kept);
      }
    std::vector<Layout> layouts;
    for (const std::size_t leader : std::set(group.begin(), group.end())) {
      Layout& layout = layouts.emplace_back();
      for (std::size_t s = 0; s < sites.size(); ++s)
        if (group[s] == leader) layout.sites.push_back(sites[s]);
      measure(layout, depth[leader], mayWrap);
    }
    return layouts;
  }

  void measure(Layout& layout, std::size_t depth, bool mayWrap) const {
    for (const Site& site : layout.sites) {
      const std::vector<const Loop*>& loops = scopeOf(site).cursor.loops;
      for (std::size_t level = 0; level < loops.size(); ++level)
        if (loops[level]->kind == LoopKind::Parallel)
          (level < depth ? layout.insideParallel : layout.sharedByThreads) = true;
    }
    for (std::size_t d = 0; d < layout.sites.front().cell.size(); ++d) {
      Layout::Dimension dimension = smallestDimension(layout.sites, d, depth);
      if (dimension.extent <= 1) continue;
      for (const Site& site : layout.sites) {
        Affine index = site.cell[d] - dimension.origin;
        for (const Loop* loop : scopeOf(site).cursor.loops) {
          dimension.acrossVector |= loop->kind == LoopKind::Vector && index.uses(loop->counter);
          if (isLaneLoop(*loop)) index = index.without(loop->counter);
        }
        layout.namedByLanes &= index.isConstant();
      }
      if (mayWrap && !dimension.acrossVector && wrap(dimension, layout.sites, depth)) {
        mayWrap = layout.namedByLanes = false;
        layout.dimensions.insert(layout.dimensions.begin(), std::move(dimension));
      } else {
        layout.dimensions.push_back(std::move(dimension));
      }
    }
  }

  /// If each iteration of the loop at `depth` touches only a few rows, and those move on with its
  /// counter, then a row is dead by the time that a later one takes its place.
  bool wrap(Layout::Dimension& dimension, const std::vector<Site>& sites, std::size_t depth) const {
    const Scope& first = scopeOf(sites.front());
    const auto isInside = [&](const Site& site) {
      return commonLoopCount(first, scopeOf(site)) > depth;
    };
    if (!std::ranges::all_of(sites, isInside)) return false;
    const Loop& rolling = *first.cursor.loops[depth];
    const Layout::Dimension inFlight = smallestDimension(sites, dimension.subscript, depth + 1);
    const auto rows = static_cast<std::int64_t>(std::bit_ceil(std::uint64_t(inFlight.extent)));
    if (rolling.kind != LoopKind::Sequential || !inFlight.origin.uses(rolling.counter) ||
        2 * rows > dimension.extent)
      return false;
    dimension.extent = rows;
    dimension.wraps = true;
    return true;
  }

  /// Counts from what some site's subscript is when the loops inside the scope are at 0.
  [[nodiscard]] Layout::Dimension smallestDimension(const std::vector<Site>& sites, std::size_t d,
                                                    std::size_t depth) const {
    std::set<Affine, std::greater<>> origins{Affine()};
    for (const Site& site : sites) {
      Affine origin = site.cell[d] - site.cell[d].constant();
      const std::vector<const Loop*>& loops = scopeOf(site).cursor.loops;
      for (std::size_t level = depth; level < loops.size(); ++level)
        origin = origin.without(loops[level]->counter);
      origins.insert(origin);
    }
    std::optional<Layout::Dimension> best;
    // Among equals, the origin that takes in the most counters leaves only lanes in the subscript.
    for (const Affine& origin : std::views::reverse(origins)) {
      const std::optional<Span> span = spanFrom(origin, sites, d);
      if (span && (!best || span->count() < best->extent))
        best = {d, origin + span->first, span->count()};
      if (best && best->extent <= 1) break;
    }
    if (!best) refuse("a variable would need a copy for each of an unknown number of iterations");
    return *best;
  }

  [[nodiscard]] std::optional<Span> spanFrom(const Affine& origin, const std::vector<Site>& sites,
                                             std::size_t d) const {
    Span span;
    for (const Site& site : sites) {
      const Range range = rangeOf(site.cell[d] - origin, withAllLanes(scopeOf(site).cursor));
      if (!range.min || !range.max) return std::nullopt;
      if (*range.min > *range.max) continue;
      span = span.count() == 0
                 ? Span{*range.min, *range.max}
                 : Span{std::min(span.first, *range.min), std::max(span.last, *range.max)};
    }
    return span;
  }

  const References& references_;
  std::map<std::pair<std::set<Site>, bool>, std::vector<Layout>> known_;
};

/// A local's new array, and how its old subscripts turn into the new ones.
struct Placement {
  std::string name;
  Array array;
  /// One that wraps comes first, and becomes an indirect offset of `rowBytes` for each step.
  std::vector<Layout::Dimension> dimensions;
  std::int64_t rowBytes = 0;
  /// The strides of a local array that keeps all its elements, which then get a single subscript.
  std::vector<std::int64_t> flattened;
  std::vector<Site> sites;

  [[nodiscard]] Access apply(Access access) const {
    if (!flattened.empty()) access.subscripts.back() = offsetInElements(access.subscripts);
    std::vector<Affine> subscripts;
    subscripts.reserve(dimensions.size());
    for (const Layout::Dimension& dimension : dimensions) {
      const Affine index = access.subscripts[dimension.subscript] - dimension.origin;
      if (dimension.wraps)
        access.indirect = offsetOfRow(index, dimension.extent);
      else
        subscripts.push_back(index);
    }
    access.array = name;
    access.subscripts = std::move(subscripts);
    return access;
  }

private:
  [[nodiscard]] Affine offsetInElements(const std::vector<Affine>& subscripts) const {
    Affine offset;
    for (std::size_t d = 0; d < subscripts.size(); ++d)
      if (flattened[d] != 0) offset = offset + subscripts[d] * (flattened[d] / flattened.back());
    return offset;
  }

  [[nodiscard]] Expr offsetOfRow(const Affine& row, std::int64_t rows) const {
    const Expr slot = makeOperation(Op::And, Type::I64,
                                    {makeIndex(Type::I64, row), makeConstant(Type::I64, rows - 1)});
    return makeOperation(Op::Mul, Type::I64, {slot, makeConstant(Type::I64, rowBytes)});
  }
};

Site siteOf(const Reference& use, const Array& local) {
  Site site{use.scope, use.access->subscripts};
  site.cell.resize(std::ranges::count(local.strides, 0));
  return site;
}

bool isInElements(const std::vector<Reference>& uses, const Array& local) {
  return std::ranges::all_of(uses, [&](const Reference& use) {
    return !use.access->indirect && bytesOf(use.access->type) == local.strides.back();
  });
}

/// Whether a loop that moves through the array both writes and reads it, as a fused one does.
bool mayContract(const Array& local, const std::vector<Reference>& uses,
                 const References& references) {
  if (!isLocalArray(local) || uses.size() > mostSitesToContract || !isInElements(uses, local))
    return false;
  std::map<std::size_t, std::set<bool>> directionsByLoop;
  for (const Reference& use : uses) {
    const Scope& scope = references.scopeOf(use);
    const Affine offset = byteOffsetOf(*use.access, local);
    for (std::size_t level = 0; level < scope.loopPositions.size(); ++level)
      if (offset.uses(scope.cursor.loops[level]->counter))
        directionsByLoop[scope.loopPositions[level]].insert(use.writes);
  }
  return std::ranges::any_of(directionsByLoop, [](auto& loop) { return loop.second.size() == 2; });
}

/// Lanes go last, so that they are contiguous, unless a local array's bytes have to be.
Placement place(const Array& local, const Layout& layout, const std::vector<Reference>& uses) {
  Placement placement{.sites = layout.sites};
  std::vector<Layout::Dimension> lanes;
  for (const Layout::Dimension& dimension : layout.dimensions)
    (dimension.acrossVector ? lanes : placement.dimensions).push_back(dimension);
  std::int64_t unit = local.bytes;
  bool namedByLanes = layout.namedByLanes;
  if (isLocalArray(local)) {
    unit = local.strides.back();
    const Layout::Dimension own{local.strides.size() - 1, 0, ceilDivide(local.bytes, unit)};
    lanes.insert(isInElements(uses, local) ? lanes.begin() : lanes.end(), own);
    namedByLanes = false;
    placement.flattened = local.strides;
  }
  placement.dimensions.insert(placement.dimensions.end(), lanes.begin(), lanes.end());
  std::vector<std::int64_t> extents;
  extents.reserve(placement.dimensions.size());
  for (const Layout::Dimension& dimension : placement.dimensions)
    extents.push_back(dimension.extent);
  Array& array = placement.array = denseArray(Storage::Scratch, extents, unit);
  if (!extents.empty() && placement.dimensions.front().wraps) {
    placement.rowBytes = array.strides.front();
    array.strides.erase(array.strides.begin());
  }
  if (array.bytes > maxScratchBytes)
    throw Error(Error::Kind::Limit, "a variable would need too much scratch memory");
  if (namedByLanes && !layout.sharedByThreads && array.bytes <= maxRegisterBytes)
    array.storage = Storage::Register;
  else
    array.perThread = layout.insideParallel;
  return placement;
}

/// The arrays that take the place of one local.
struct LocalStorage {
  /// The local, or for a contracted array a variable with a subscript for each of its dimensions.
  Array local;
  std::vector<Placement> placements;

  LocalStorage(Array variable, const std::vector<Reference>& uses, LayoutPlanner& planner,
               bool mayWrap)
      : local(std::move(variable)) {
    std::set<Site> sites;
    for (const Reference& use : uses) sites.insert(siteOf(use, local));
    for (const Layout& layout : planner.layoutsFor(sites, mayWrap))
      placements.push_back(place(local, layout, uses));
  }

  [[nodiscard]] std::int64_t bytes() const {
    std::int64_t total = 0;
    for (const Placement& placement : placements) total += placement.array.bytes;
    return total;
  }
};

/// An array is contracted by treating each element as a variable of its own.
LocalStorage smallestStorage(const Array& local, const std::vector<Reference>& uses,
                             const References& references, LayoutPlanner& planner) {
  std::optional<LocalStorage> contracted;
  if (mayContract(local, uses, references))
    refusalOf([&] {
      const Array elements{.storage = Storage::Local,
                           .strides = std::vector<std::int64_t>(local.strides.size()),
                           .bytes = local.strides.back()};
      contracted.emplace(elements, uses, planner, /*mayWrap=*/true);
    });
  if (contracted && 2 * contracted->bytes() <= local.bytes) return *contracted;
  return {local, uses, planner, /*mayWrap=*/false};
}

/// From the position of a local's first use to that of its last.
struct LiveRange {
  std::size_t first = 0;
  std::size_t last = 0;
  std::int64_t bytes = 0;
};

/// Each local has scratch of its own, while the original frees one temporary before it allocates
/// the next. A variant must not need far more memory than that.
void requireModestScratch(const std::vector<LiveRange>& ranges) {
  constexpr std::int64_t negligibleBytes = 32 << 20;
  std::int64_t total = 0;
  for (const LiveRange& range : ranges) total += range.bytes;
  const auto isBusyEnough = [&](const LiveRange& start) {
    std::int64_t live = 0;
    for (const LiveRange& range : ranges)
      if (range.first <= start.first && start.first <= range.last) live += range.bytes;
    return total <= 2 * live;
  };
  if (total > negligibleBytes && std::ranges::none_of(ranges, isBusyEnough))
    throw Error(Error::Kind::Limit, "the temporaries would need far more memory than before");
}

} // namespace

Tree assignStorage(const Tree& tree) {
  // The exit number is read like any other value, after everything else.
  Body body = tree.body;
  if (tree.exit) body.push_back(makeNode(Statement{.value = tree.exit}));
  const References references = collectReferences(body, tree.assumptions);
  LayoutPlanner planner(references);
  NameSupply names(tree);
  Tree result = tree;
  std::erase_if(result.arrays, [](const auto& e) { return e.second.storage == Storage::Local; });
  std::map<std::tuple<std::size_t, std::string, std::vector<Affine>>, Placement> placements;
  std::vector<LiveRange> ranges;
  for (const auto& [name, uses] : references.byArray()) {
    if (name.empty() || result.arrays.contains(name)) continue;
    LocalStorage storage = smallestStorage(tree.array(name), uses, references, planner);
    const auto [first, last] = std::ranges::minmax_element(uses, {}, &Reference::position);
    ranges.push_back({first->position, last->position, storage.bytes()});
    for (Placement& placement : storage.placements) {
      placement.name = result.arrays.contains(name) ? names.fresh(name + ".s") : name;
      result.arrays[placement.name] = placement.array;
      const std::vector<Site> sites = std::exchange(placement.sites, {});
      for (const Reference& use : uses)
        if (std::ranges::binary_search(sites, siteOf(use, storage.local)))
          placements[{use.position, name, use.access->subscripts}] = placement;
    }
  }
  requireModestScratch(ranges);
  result.body = rewriteReferences(body, [&](std::size_t position, const Access& access) {
    const auto found = placements.find({position, access.array, access.subscripts});
    return found == placements.end() ? access : found->second.apply(access);
  });
  if (tree.exit) {
    result.exit = result.body.back()->statement()->value;
    result.body.pop_back();
  }
  return result;
}

} // namespace loopswap
