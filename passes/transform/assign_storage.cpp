#include "passes/analysis/integer_sets.h"
#include "passes/analysis/references.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/staging.h"
#include "passes/transform/storage.h"
#include "passes/tree/error.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace loopswap {
namespace {

/// Where some of a local's accesses stand, and their subscripts for the loops around its scope.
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
  const std::vector<Layout>& layoutsFor(const std::set<Site>& sites) {
    auto [entry, added] = known_.try_emplace(sites);
    if (added) entry->second = plan({sites.begin(), sites.end()});
    return entry->second;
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

  [[nodiscard]] std::vector<Layout> plan(const std::vector<Site>& sites) const {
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
      measure(layout, depth[leader]);
    }
    return layouts;
  }

  void measure(Layout& layout, std::size_t depth) const {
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
      layout.dimensions.push_back(std::move(dimension));
    }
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
  std::map<std::set<Site>, std::vector<Layout>> known_;
};

/// A local's new array, and how its old subscripts turn into the new ones.
struct Placement {
  std::string name;
  std::vector<Layout::Dimension> dimensions;

  [[nodiscard]] Access apply(Access access) const {
    std::vector<Affine> subscripts;
    subscripts.reserve(dimensions.size());
    for (const Layout::Dimension& dimension : dimensions)
      subscripts.push_back(access.subscripts[dimension.subscript] - dimension.origin);
    access.array = name;
    access.subscripts = std::move(subscripts);
    return access;
  }
};

bool isLocalArray(const Array& local) {
  return !local.strides.empty() && local.strides.back() != 0;
}

Site siteOf(const Reference& use, const Array& local) {
  Site site{use.scope, use.access->subscripts};
  if (isLocalArray(local)) site.cell.pop_back();
  return site;
}

/// Lanes go last, so that they are contiguous, unless a local array's bytes have to be.
std::pair<Placement, Array> place(const Array& local, const Layout& layout,
                                  const std::vector<Reference>& uses) {
  Placement placement;
  std::vector<Layout::Dimension> lanes;
  for (const Layout::Dimension& dimension : layout.dimensions)
    (dimension.acrossVector ? lanes : placement.dimensions).push_back(dimension);
  std::int64_t unit = local.bytes;
  bool namedByLanes = layout.namedByLanes;
  if (isLocalArray(local)) {
    unit = local.strides.back();
    const bool inElements = std::ranges::all_of(uses, [&](const Reference& use) {
      return !use.access->indirect && bytesOf(use.access->type) == unit;
    });
    const Layout::Dimension own{local.strides.size() - 1, 0, ceilDivide(local.bytes, unit)};
    lanes.insert(inElements ? lanes.begin() : lanes.end(), own);
    namedByLanes = false;
  }
  placement.dimensions.insert(placement.dimensions.end(), lanes.begin(), lanes.end());
  std::vector<std::int64_t> extents;
  extents.reserve(placement.dimensions.size());
  for (const Layout::Dimension& dimension : placement.dimensions)
    extents.push_back(dimension.extent);
  Array array = denseArray(Storage::Scratch, extents, unit);
  if (array.bytes > maxScratchBytes)
    throw Error(Error::Kind::Limit, "a variable would need too much scratch memory");
  if (namedByLanes && !layout.sharedByThreads && array.bytes <= maxRegisterBytes)
    array.storage = Storage::Register;
  else
    array.perThread = layout.insideParallel;
  return {placement, array};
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
  for (const auto& [name, uses] : references.byArray()) {
    if (name.empty() || result.arrays.contains(name)) continue;
    const Array& local = tree.array(name);
    std::set<Site> sites;
    for (const Reference& use : uses) sites.insert(siteOf(use, local));
    for (const Layout& layout : planner.layoutsFor(sites)) {
      auto [placement, array] = place(local, layout, uses);
      placement.name = result.arrays.contains(name) ? names.fresh(name + ".s") : name;
      result.arrays[placement.name] = array;
      for (const Reference& use : uses)
        if (std::ranges::binary_search(layout.sites, siteOf(use, local)))
          placements[{use.position, name, use.access->subscripts}] = placement;
    }
  }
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
