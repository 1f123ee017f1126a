#include "passes/analysis/resolve_aliases.h"

#include "passes/analysis/columns.h"
#include "passes/analysis/inspector.h"
#include "passes/analysis/why_not_copyable.h"
#include "passes/tree/error.h"

#include <algorithm>

namespace loopswap {
namespace {

/// A range that is only an upper limit is of no use beyond this many bytes.
constexpr std::int64_t largestLooseExtent = std::int64_t{1} << 32;

/// What is known of the memory that one array of the application's touches.
struct Footprint {
  std::vector<Extent> extents;
  std::vector<Extent> tableExtents; ///< Of a Rows array.
  bool bounded = true;
  bool isAffine = true;
  /// Not bounded, but the guard learns its extents by inspection.
  bool inspected = false;
  bool written = false;
  bool mayWritePointers = false;
};

/// Whether neither a predicate nor a loop's control decides if it is made.
bool isIndependentOfData(const Reference& reference, const Scope& scope) {
  return !reference.statement->predicate &&
         std::ranges::all_of(scope.cursor.loops, [](const Loop* loop) { return isCounted(*loop); });
}

/// Conditions on the parameters, true in this call, under which the original surely reads the
/// pointer at `offset` in a table of rows.
std::optional<Constraints> whenRowIsUsed(const std::string& name, const Affine& offset,
                                         const References& references, const Tree& tree) {
  for (const Reference& use : references.all) {
    const Scope& scope = references.scopeOf(use);
    if (use.access->array != name || !isIndependentOfData(use, scope)) continue;
    const Affine entry = use.access->subscripts[0] * tree.array(name).strides[0];
    if (std::optional<Constraints> when = whenReached(entry, offset, scope, tree)) return when;
  }
  return std::nullopt;
}

class AliasResolver {
public:
  AliasResolver(const Tree& tree, std::span<const std::uint64_t> inputs)
      : tree_(tree), inputs_(inputs), typical_(tree.typicalValues()),
        references_(collectReferences(tree.body, tree.assumptions)), result_{.tree = tree} {}

  ResolvedAliases resolve() && {
    measureFootprints();
    boundByArithmetic();
    groupOverlappingArrays();
    if (!mayLeave_) boundByInspection();
    guardColumns();
    for (const Affine& assumption : tree_.assumptions)
      result_.guard.nonNegative.push_back(inputSum(assumption));
    for (const auto& [name, footprint] : footprints_)
      if (footprint.bounded || footprint.inspected) guardArray(name, footprint);
    findUncheckablePairs();
    for (const WatchedCell& cell : tree_.watched) guardCell(cell);
    result_.whyNotCopyable = whyNotCopyable(result_.tree, uses());
    mergeGroups();
    return std::move(result_);
  }

private:
  void measureFootprints() {
    // Accesses a constant apart share the costly part of their extent.
    std::map<std::pair<std::size_t, Affine>, std::optional<Extent>> known;
    bool& covered = result_.guard.coversAllAccesses = tree_.parameters.empty() && !mayLeave_;
    for (const Reference& reference : references_.all) {
      const Access& access = *reference.access;
      const Array& array = tree_.array(access.array);
      if (!belongsToApplication(array)) continue;
      const Scope& scope = references_.scopeOf(reference);
      Footprint& footprint = footprints_[access.array];
      const auto measure = [&](std::vector<Extent>& into, const Affine& offset, std::int64_t bytes,
                               bool written) {
        const Affine varying = offset - offset.constant();
        auto [entry, added] = known.try_emplace({reference.scope, varying});
        if (added) entry->second = extentOf(varying, 1, scope, tree_);
        const std::optional<Extent>& extent = entry->second;
        if (!extent)
          footprint.bounded = false;
        else if (extent->begin != extent->end)
          include(into, {extent->begin + offset.constant(),
                         extent->end + offset.constant() + (bytes - 1), written});
      };
      footprint.written |= reference.writes;
      footprint.mayWritePointers |=
          reference.writes && (access.type == Type::I64 || access.type == Type::I8);
      footprint.isAffine &= !access.indirect;
      footprint.bounded &= !access.indirect && array.storage != Storage::Anywhere;
      measure(footprint.extents, byteOffsetOf(access, array), bytesOf(access.type),
              reference.writes);
      if (array.storage == Storage::Rows)
        measure(footprint.tableExtents, access.subscripts[0] * array.strides[0], sizeof(void*),
                false);
      covered &= isIndependentOfData(reference, scope);
    }
    for (auto& [name, footprint] : footprints_) {
      if (tree_.array(name).storage == Storage::Rows) {
        joinRowExtents(footprint);
        footprint.bounded = footprint.bounded && !mayLeave_ && makeTableSafeToRead(name, footprint);
      }
      covered &= footprint.bounded;
      leaders_[name] = name;
    }
  }

  /// The guard takes one range for all of a table's rows.
  static void joinRowExtents(Footprint& footprint) {
    std::vector<Extent> whole;
    for (const Extent& extent : footprint.extents)
      include(whole, {extent.begin, extent.end, footprint.written});
    footprint.extents = whole;
    footprint.bounded &= whole.size() == 1 && footprint.tableExtents.size() == 1;
  }

  /// The guard reads the whole table, which is safe only in calls that read both of its ends.
  bool makeTableSafeToRead(const std::string& name, const Footprint& footprint) {
    const Extent& table = footprint.tableExtents.front();
    const auto first = whenRowIsUsed(name, table.begin, references_, tree_);
    const auto last = whenRowIsUsed(name, table.end - bytesOf(Type::I64), references_, tree_);
    if (!first || !last) return false;
    for (const Affine& condition : joined(*first, *last))
      result_.guard.nonNegative.push_back(inputSum(condition));
    return true;
  }

  [[nodiscard]] std::int64_t baseOf(const std::string& array) const {
    return static_cast<std::int64_t>(inputs_[tree_.array(array).input]);
  }

  [[nodiscard]] bool isFlat(const std::string& array) const {
    return footprints_.at(array).bounded && tree_.array(array).storage == Storage::Memory;
  }

  [[nodiscard]] bool overlap(std::int64_t baseA, const Extent& a, std::int64_t baseB,
                             const Extent& b) const {
    const auto at = [&](std::int64_t base, const Affine& offset) {
      return checkedAdd(base, offset.evaluate(typical_));
    };
    return (a.written || b.written) && std::max(at(baseA, a.begin), at(baseB, b.begin)) <
                                           std::min(at(baseA, a.end), at(baseB, b.end));
  }

  [[nodiscard]] bool touches(const std::string& array, std::int64_t base,
                             const Extent& extent) const {
    return isFlat(array) &&
           std::ranges::any_of(footprints_.at(array).extents, [&](const Extent& own) {
             return overlap(baseOf(array), own, base, extent);
           });
  }

  /// Whether only their ranges could tell that the two arrays do not disturb each other.
  [[nodiscard]] bool mayConflict(const std::string& a, const std::string& b) const {
    return a != b && (footprints_.at(a).written || footprints_.at(b).written) &&
           !tree_.distinct.contains(std::minmax(a, b));
  }

  [[nodiscard]] bool lacksRange(const std::string& array) const {
    return !footprints_.at(array).bounded && tree_.array(array).storage == Storage::Memory;
  }

  /// Of all of an array's references, or nothing if one has none.
  template <typename Measure>
  [[nodiscard]] std::optional<std::vector<Extent>> extentsBy(const std::string& array,
                                                             const Measure& measure) const {
    std::vector<Extent> extents;
    try {
      for (const Reference& reference : references_.all) {
        if (reference.access->array != array) continue;
        const std::optional<Extent> extent = measure(reference);
        if (!extent) return std::nullopt;
        include(extents, *extent);
      }
    } catch (const Error& error) {
      if (!error.isLimit()) throw;
      return std::nullopt;
    }
    return extents;
  }

  [[nodiscard]] bool isClearOfOthers(const std::string& array, const Extent& extent) const {
    const std::int64_t base = baseOf(array);
    const auto touchesCell = [&](const WatchedCell& cell) {
      return overlap(base, extent, static_cast<std::int64_t>(inputs_[cell.addressInput]),
                     {0, cell.bytes});
    };
    const auto touchesArray = [&](const auto& other) { return touches(other.first, base, extent); };
    return (extent.end - extent.begin).evaluate(typical_) <= largestLooseExtent &&
           checkedAdd(base, extent.begin.evaluate(typical_)) >= 0 &&
           std::ranges::none_of(tree_.watched, touchesCell) &&
           std::ranges::none_of(footprints_, touchesArray);
  }

  /// Such a range may be much too wide, so it is taken only if it keeps the array apart.
  void boundByArithmetic() {
    for (auto& entry : footprints_) {
      const std::string& name = entry.first;
      const auto conflicts = [&](const auto& other) { return mayConflict(name, other.first); };
      const bool threatensCells = entry.second.written && !tree_.watched.empty();
      if (!lacksRange(name) || (!threatensCells && std::ranges::none_of(footprints_, conflicts)))
        continue;
      const auto extents = extentsBy(name, [&](const Reference& reference) {
        const std::optional<Extent> extent = fixedExtentOf(reference, references_, tree_);
        return extent && isClearOfOthers(name, *extent) ? extent : std::nullopt;
      });
      if (!extents) continue;
      entry.second.extents = *extents;
      entry.second.bounded = true;
    }
  }

  /// Whether no store reaches a table in a call that passes the guard, if `inspected` get ranges.
  [[nodiscard]] bool isStable(const std::string& table, bool early,
                              const std::set<std::string>& inspected) const {
    const auto hasRange = [&](const std::string& array) {
      return isFlat(array) ||
             (!early && (footprints_.at(array).bounded || inspected.contains(array)));
    };
    return std::ranges::all_of(footprints_, [&](const auto& entry) {
      const std::string& other = entry.first;
      return !entry.second.written ||
             (leaders_.at(other) != leaders_.at(table) &&
              (!mayConflict(table, other) || (hasRange(table) && hasRange(other))));
    });
  }

  /// Gives all of `arrays` their ranges, or returns one that cannot have any or gains nothing.
  std::optional<std::string> tryInspecting(const std::set<std::string>& arrays) {
    Inspector inspector(tree_, references_, [&](const std::string& table, bool early) {
      return isStable(table, early, arrays);
    });
    std::map<std::string, std::vector<Extent>> found;
    for (const std::string& name : arrays) {
      const auto isSeparated = [&](const auto& other) {
        return mayConflict(name, other.first) &&
               (other.second.bounded || arrays.contains(other.first));
      };
      if (std::ranges::none_of(footprints_, isSeparated)) return name;
      const auto extents =
          extentsBy(name, [&](const Reference& use) { return inspector.extentOf(use); });
      if (!extents ||
          !std::ranges::all_of(*extents,
                               [&](const Extent& extent) {
                                 return usesFindings(extent) || isClearOfOthers(name, extent);
                               }) ||
          std::ranges::none_of(*extents, usesFindings))
        return name;
      found[name] = *extents;
    }
    for (auto& [name, extents] : found) {
      footprints_.at(name).extents = std::move(extents);
      footprints_.at(name).inspected = true;
    }
    inspector.addTo(result_.guard);
    return std::nullopt;
  }

  /// Inspecting costs time in every call, so it is for what the language leaves open.
  void boundByInspection() {
    std::set<std::string> arrays;
    for (const auto& [name, footprint] : footprints_)
      if (lacksRange(name)) arrays.insert(name);
    while (const std::optional<std::string> failed = tryInspecting(arrays)) arrays.erase(*failed);
  }

  /// Only a guard that reads no memory compares columns.
  [[nodiscard]] bool mayUseColumns() const {
    return std::ranges::all_of(footprints_, [&](const auto& entry) {
      return isFlat(entry.first) && entry.second.isAffine;
    });
  }

  const std::optional<ColumnExtents>& columnsOfArray(const std::string& name) {
    const auto [entry, isNew] = columns_.try_emplace(name);
    if (!isNew) return entry->second;
    std::vector<Reference> uses;
    std::ranges::copy_if(references_.all, std::back_inserter(uses),
                         [&](const Reference& use) { return use.access->array == name; });
    return entry->second = columnsOf(uses, references_, tree_);
  }

  bool areInOtherColumns(const std::string& a, const std::string& b) {
    if (footprints_.at(a).written && footprints_.at(b).written) return false;
    const std::optional<ColumnExtents>& first = columnsOfArray(a);
    const std::optional<ColumnExtents>& second = columnsOfArray(b);
    return first && second && haveOtherColumns(*first, *second, baseOf(b) - baseOf(a), tree_);
  }

  /// Columns are known array by array, so they are of use only if no arrays have to be merged.
  void groupOverlappingArrays() {
    if (mayUseColumns()) {
      group(/*excusesColumns=*/true);
      usesColumns_ = std::ranges::all_of(leaders_, [](auto& e) { return e.first == e.second; });
    }
    if (!usesColumns_) group(/*excusesColumns=*/false);
  }

  /// With parameters, a later call may be given blocks of one matrix although this one was not.
  void guardColumns() {
    if (!usesColumns_ || (columns_.empty() && tree_.parameters.empty())) return;
    for (const auto& [name, footprint] : footprints_)
      if (const std::optional<ColumnExtents>& columns = columnsOfArray(name))
        for (const Extent& extent : columns->extents)
          result_.guard.columns.push_back({groupOf(name), tree_.array(name).input, columns->pitch,
                                           inputSum(extent.begin), inputSum(extent.end)});
  }

  void group(bool excusesColumns) {
    for (const auto& [a, footprint] : footprints_)
      for (const auto& [b, other] : footprints_) {
        if (a >= b || !isFlat(a)) continue;
        bool overlapping = false;
        for (const Extent& extent : footprint.extents) overlapping |= touches(b, baseOf(a), extent);
        if (!overlapping || (excusesColumns && areInOtherColumns(a, b))) continue;
        const std::string kept = std::min(leaders_[a], leaders_[b]);
        const std::string absorbed = std::max(leaders_[a], leaders_[b]);
        for (auto& [member, leader] : leaders_)
          if (leader == absorbed) leader = kept;
      }
  }

  [[nodiscard]] protocol::InputSum inputSum(const Affine& affine) const {
    return inputSumOf(affine, tree_);
  }

  [[nodiscard]] std::uint32_t groupOf(const std::string& array) const {
    return static_cast<std::uint32_t>(
        std::distance(leaders_.begin(), leaders_.find(leaders_.at(array))));
  }

  void guardArray(const std::string& name, const Footprint& footprint) {
    const Array& array = tree_.array(name);
    const auto rangeOf = [&](const Extent& extent) {
      return protocol::ByteRange{array.input, inputSum(extent.begin), inputSum(extent.end),
                                 extent.written, groupOf(name)};
    };
    if (array.storage == Storage::Rows) {
      const Extent& row = footprint.extents.front();
      result_.guard.rows.push_back({rangeOf(footprint.tableExtents.front()), inputSum(row.begin),
                                    inputSum(row.end), row.written});
      return;
    }
    auto& ranges = footprint.inspected ? result_.guard.inspectedRanges : result_.guard.ranges;
    for (const Extent& extent : footprint.extents) ranges.push_back(rangeOf(extent));
    const std::string& leader = leaders_.at(name);
    if (leader != name)
      result_.guard.distances.push_back(
          {array.input, tree_.array(leader).input, baseOf(name) - baseOf(leader)});
  }

  void findUncheckablePairs() {
    for (const auto& [a, first] : footprints_)
      for (const auto& [b, second] : footprints_) {
        if ((first.bounded || first.inspected) && (second.bounded || second.inspected)) continue;
        const bool distinct = tree_.distinct.contains(std::minmax(a, b));
        const bool hasTable = tree_.array(a).storage == Storage::Rows;
        if (hasTable && second.mayWritePointers)
          result_.refusal = "a store to " + b + " might change the row pointers of " + a;
        // Two rows of a table that was not inspected may be the same memory.
        const bool separate = a == b ? !hasTable : distinct;
        if (!separate && (first.written || second.written))
          result_.tree.mayAlias.insert(std::minmax(leaders_[a], leaders_[b]));
      }
  }

  void guardCell(const WatchedCell& cell) {
    const auto address = static_cast<std::int64_t>(inputs_[cell.addressInput]);
    const Extent extent{0, cell.bytes};
    protocol::ByteRange range{cell.addressInput, inputSum(0), inputSum(cell.bytes), false,
                              static_cast<std::uint32_t>(footprints_.size())};
    for (const auto& [name, footprint] : footprints_) {
      if (!footprint.bounded && footprint.written && !cell.provenUnwritten &&
          !tree_.array(name).sparesCells)
        result_.refusal = "a store to " + name + " might change a size or pointer that it uses";
      if (!touches(name, address, extent)) continue;
      result_.refusal = "the loop writes over a size or pointer that it uses, through " + name;
      // The guard now picks out just the calls that do the same.
      range.group = groupOf(name);
      result_.guard.distances.push_back(
          {cell.addressInput, tree_.array(name).input, address - baseOf(name)});
    }
    result_.guard.ranges.push_back(range);
  }

  [[nodiscard]] std::vector<ArrayUse> uses() const {
    std::vector<ArrayUse> all;
    all.reserve(footprints_.size());
    for (const auto& [name, footprint] : footprints_)
      all.push_back({name, footprint.bounded || footprint.inspected, footprint.written});
    return all;
  }

  void mergeGroups() {
    result_.tree.body = rewriteAccesses(tree_.body, [&](Access access) {
      const auto leader = leaders_.find(access.array);
      if (leader == leaders_.end() || leader->second == access.array) return access;
      access.subscripts[0] = access.subscripts[0] + (baseOf(access.array) - baseOf(leader->second));
      access.array = leader->second;
      return access;
    });
    result_.tree.distinct.clear();
    for (const auto& [member, leader] : leaders_)
      if (member != leader) result_.tree.arrays.erase(member);
  }

  const Tree& tree_;
  /// After a side exit the original reads nothing for sure, so the guard may read no table.
  bool mayLeave_ = tree_.hasSideExits();
  std::span<const std::uint64_t> inputs_;
  Valuation typical_;
  References references_;
  ResolvedAliases result_;
  std::map<std::string, Footprint> footprints_;
  /// The array that each is merged into.
  std::map<std::string, std::string> leaders_;
  std::map<std::string, std::optional<ColumnExtents>> columns_;
  bool usesColumns_ = false;
};

/// One subscript in bytes, so that arrays can be merged at any distance.
Tree flattened(Tree tree) {
  tree.body = rewriteAccesses(tree.body, [&](Access access) {
    const Array& array = tree.array(access.array);
    if (array.storage == Storage::Memory) access.subscripts = {byteOffsetOf(access, array)};
    return access;
  });
  for (auto& [name, array] : tree.arrays)
    if (array.storage == Storage::Memory) array.strides = {1};
  return tree;
}

/// No analysis looks at the exit number's accesses.
void requirePlainExit(const Tree& tree) {
  forEachExpr(tree.exit, [&](const Expr& expr) {
    if (expr->op != Op::Load) return;
    if (tree.array(expr->access.array).storage != Storage::Local ||
        !expr->access.subscripts.empty())
      throw Error(Error::Kind::Unsupported, "the way out of the nest is read from an array");
  });
}

} // namespace

ResolvedAliases resolveAliases(const Tree& tree, std::span<const std::uint64_t> inputs) {
  requirePlainExit(tree);
  const Tree flat = flattened(tree);
  return AliasResolver(flat, inputs).resolve();
}

} // namespace loopswap
