#include "passes/cache/index_data.h"

#include "passes/cache/counter_scope.h"
#include "passes/tree/walk.h"

#include <cmath>

namespace loopswap {
namespace {

using model::ValueRange;

constexpr ValueRange wholeArray{0, protocol::mostCopiedBytes - 1};
/// No address space is larger, so an offset beyond this belongs to an access that never runs.
constexpr double largestOffset = 0x1p48;

class ExtentFinder {
public:
  ExtentFinder(const Tree& tree, std::span<const protocol::Word> inputs)
      : tree_(tree), steering_(steeringArrays(tree)),
        parameters_(model::parametersOf(tree, inputs)), scope_(parameters_) {}

  /// Bytes, by input.
  std::map<std::uint32_t, ValueRange> find() && {
    addBody(tree_.body, false);
    return std::move(extents_);
  }

private:
  /// `guessing`: the scope's ranges of counters may be too short.
  void addBody(const Body& body, bool guessing) {
    for (const NodePtr& node : body) {
      if (const Statement* statement = node->statement()) {
        for (const Access* access : readsOf(*statement)) add(*access, guessing);
        add(statement->target, guessing);
      }
      const model::CounterScope::Mark outside = scope_.mark();
      const Loop* loop = node->loop();
      if (loop != nullptr) scope_.enter(*loop);
      addBody(bodyOf(*node), guessing || (loop != nullptr && !isCounted(*loop)));
      scope_.restore(outside);
    }
  }

  void add(Access access, bool guessing) {
    Array array = tree_.array(access.array);
    if (array.storage == Storage::Rows) {
      access = {access.array, Type::I64, {access.subscripts[0]}};
      array.storage = Storage::Memory;
    } else if (array.storage != Storage::Memory || !steering_.contains(access.array)) {
      return;
    }
    const model::ResolvedAffine offset = scope_.offsetOf(access, array);
    ValueRange bytes = offset.bytes.over(scope_.hulls());
    if (bytes.empty() || std::abs(bytes.first) > largestOffset) return;
    bytes.last += static_cast<double>(bytesOf(access.type) - 1);
    if (offset.guessed || (guessing && !offset.bytes.terms.empty())) bytes = wholeArray;
    ValueRange& extent = extents_.try_emplace(array.input, bytes).first->second;
    extent = {std::min(extent.first, bytes.first), std::max(extent.last, bytes.last)};
  }

  const Tree& tree_;
  std::set<std::string> steering_;
  Valuation parameters_;
  model::CounterScope scope_;
  std::map<std::uint32_t, ValueRange> extents_;
};

} // namespace

bool hasIrregularAccesses(const Tree& tree) {
  bool found = false;
  const auto note = [&](const Access& access) {
    found = found || access.indirect || tree.array(access.array).storage == Storage::Rows;
  };
  forEachNode(tree.body, [&](const NodePtr& node) {
    if (const Loop* loop = node->loop()) found = found || !isCounted(*loop);
    if (const Statement* statement = node->statement()) {
      for (const Access* access : readsOf(*statement)) note(*access);
      note(statement->target);
    }
  });
  return found;
}

std::set<std::string> steeringArrays(const Tree& tree) {
  std::set<std::string> arrays;
  const auto addLoadsOf = [&](const Expr& root) {
    forEachExpr(root, [&](const Expr& expr) {
      if (expr->op == Op::Load) arrays.insert(expr->access.array);
    });
  };
  std::vector<const Statement*> statements;
  forEachNode(tree.body, [&](const NodePtr& node) {
    if (const Loop* loop = node->loop(); loop != nullptr && !isCounted(*loop))
      arrays.insert(loop->control.array);
    if (const Statement* statement = node->statement()) {
      statements.push_back(statement);
      for (const Access* access : readsOf(*statement)) addLoadsOf(access->indirect);
      addLoadsOf(statement->target.indirect);
    }
  });
  for (std::size_t known = 0; known < arrays.size();) {
    known = arrays.size();
    for (const Statement* statement : statements)
      if (arrays.contains(statement->target.array)) {
        addLoadsOf(statement->value);
        addLoadsOf(statement->predicate);
      }
  }
  return arrays;
}

std::vector<protocol::DataRange> indexDataOf(const Tree& tree,
                                             std::span<const protocol::Word> inputs) {
  if (!hasIrregularAccesses(tree)) return {};
  std::multimap<double, protocol::DataRange> bySize;
  for (const auto& [input, extent] : ExtentFinder(tree, inputs).find())
    bySize.emplace(extent.count(),
                   protocol::DataRange{input, static_cast<std::int64_t>(extent.first)});
  // Small arrays are taken whole, and the others share what is left.
  std::vector<protocol::DataRange> ranges;
  std::uint64_t room = protocol::mostCopiedBytes;
  for (auto [bytes, range] : bySize) {
    const std::uint64_t share = room / (bySize.size() - ranges.size());
    range.bytes = static_cast<std::uint64_t>(std::min(bytes, static_cast<double>(share)));
    room -= range.bytes;
    ranges.push_back(range);
  }
  return ranges;
}

} // namespace loopswap
