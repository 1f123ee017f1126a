#include "passes/plan/space/nests.h"

#include "passes/analysis/index_forms.h"
#include "passes/cache/count_instances.h"
#include "passes/transform/cutoff_test.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/variables.h"
#include "passes/transform/while_loops.h"
#include "passes/tree/error.h"
#include "passes/tree/lanes.h"
#include "passes/tree/vector_calls.h"

#include <algorithm>

namespace loopswap {
namespace {

constexpr std::size_t maxNests = 24;
constexpr double leastShareOfWork = 0.0004;
constexpr double lineBytes = 64;

void describeBody(const Loop& innermost, const Tree& tree, Nest& nest) {
  std::map<std::int64_t, int> accessesByBytes;
  const auto add = [&](const Access& access, bool written) {
    const bool inMemory = belongsToApplication(tree.array(access.array));
    const auto same = std::ranges::find_if(
        nest.accesses, [&](const NestAccess& known) { return sameAccess(known.access, access); });
    NestAccess& use = same != nest.accesses.end()
                          ? *same
                          : nest.accesses.emplace_back(NestAccess{access, false, inMemory});
    (written ? use.written : use.read) = true;
    if (access.type != Type::I1) accessesByBytes[bytesOf(access.type)] += inMemory ? 100 : 1;
  };
  forEachStatement(innermost.body, {}, [&](const Statement& statement, const Cursor& cursor) {
    for (const Access* read : readsOf(statement)) add(*read, false);
    add(statement.target, true);
    nest.operations += operationsOf(statement);
    forEachExpr(statement, [&](const Expr& expr) {
      if (expr->op == Op::Call) nest.mathCalls.push_back(expr);
    });
    for (const Affine& condition : cursor.domain) {
      const std::int64_t factor = condition.factorOf(innermost.counter);
      const Affine rest = condition.without(innermost.counter);
      const Affine edge = factor > 0 ? -rest : rest + 1;
      if (std::abs(factor) == 1 && std::ranges::count(nest.guardEdges, edge) == 0)
        nest.guardEdges.push_back(edge);
    }
  });
  for (const NodePtr& node : innermost.body)
    nest.accumulations.push_back(node->statement() != nullptr &&
                                 !usesVariable(node->statement()->target, innermost.counter));
  if (!accessesByBytes.empty()) nest.narrowestBytes = accessesByBytes.begin()->first;
  int most = 0;
  for (const auto& [bytes, count] : accessesByBytes)
    if (count >= most) std::tie(nest.elementBytes, most) = std::pair(bytes, count);
}

void describeMovement(const Nest& nest, const Tree& tree, NestLoop& loop) {
  double inMemory = 0;
  for (const NestAccess& use : nest.accesses) {
    const bool moves = usesVariable(use.access, loop.counter);
    loop.accumulates |= use.written && !moves;
    const Array& array = tree.array(use.access.array);
    // A work array is contiguous along the loops that give it copies, and only along those.
    if (!use.inMemory && isScalarVariable(array)) continue;
    const LanePattern pattern = patternOf(use.access, array, loop.counter);
    const double stride =
        pattern == LanePattern::Gathered
            ? lineBytes
            : static_cast<double>(std::abs(byteOffsetOf(use.access, array).factorOf(loop.counter)));
    inMemory += 1;
    loop.invariantShare += moves ? 0 : 1;
    loop.stridedShare += pattern >= LanePattern::Strided ? 1 : 0;
    // The last term orders loops whose strides all exceed a line.
    loop.lines += std::min(1.0, stride / lineBytes) + (stride * 1e-12);
  }
  loop.invariantShare /= std::max(1.0, inMemory);
  loop.stridedShare /= std::max(1.0, inMemory);
}

/// `domain` holds in the innermost loop.
void describeEdges(const Loop& loop, const Constraints& domain, NestLoop& described) {
  const std::optional<Span> span = constantIterationsOf(loop);
  if (!span) return;
  const std::int64_t widest = span->count() / 8;
  const auto note = [&](const Affine& condition) {
    const std::int64_t factor = condition.factorOf(loop.counter);
    if (std::abs(factor) != 1) return;
    const Range rest = rangeOf(condition.without(loop.counter), domain);
    if (!rest.min || !rest.max) return;
    // It has one outcome up to `steady.first`, and the other from `steady.last` on.
    const Span steady =
        factor > 0 ? Span{-*rest.max - 1, -*rest.min} : Span{*rest.min, *rest.max + 1};
    if (steady.last - span->first <= widest)
      described.leadingEdge = std::max(described.leadingEdge, steady.last - span->first);
    else if (span->last - steady.first <= widest)
      described.trailingEdge = std::max(described.trailingEdge, span->last - steady.first);
  };
  forEachNode(loop.body, [&](const NodePtr& node) {
    if (const Guarded* guard = node->guarded()) std::ranges::for_each(guard->conditions, note);
    if (const Loop* inner = node->loop()) std::ranges::for_each(inner->bounds, note);
  });
}

NestLoop describeLoop(const Loop& loop, const Cursor& outside, const Tree& tree) {
  const Valuation parameters = tree.typicalValues();
  const Cursor inside = outside.inside(loop);
  NestLoop result{.counter = loop.counter,
                  .trips = countInstances(inside, parameters) /
                           std::max(1.0, countInstances(outside, parameters))};
  const std::optional<Affine> first = soleBound(loop, 1);
  const std::optional<Affine> last = soleBound(loop, -1);
  const Range span = rangeOf(Affine::of(loop.counter) - first.value_or(0), inside.domain);
  result.constantTrips = first && last && (*last - *first).isConstant();
  result.mostTrips = span.min && span.max && tree.parameters.empty()
                         ? Span{*span.min, *span.max}.count()
                         : static_cast<std::int64_t>(std::min(1e15, result.trips + 0.5));
  result.first = first;
  forEachNode(loop.body, [&](const NodePtr& node) {
    if (node->statement() != nullptr) result.operations += operationsOf(*node->statement());
  });
  // A slice has two bounds a constant apart, beside the loop's own.
  for (const Affine& lower : loop.bounds)
    for (const Affine& upper : loop.bounds)
      if (lower.factorOf(loop.counter) == 1 && (lower + upper).isConstant())
        result.mostTrips = std::min(result.mostTrips, (lower + upper).constant() + 1);
  return result;
}

void describeAlignment(const Access& store, const Array& array, std::uint64_t base,
                       std::int64_t vectorBytes, NestLoop& loop) {
  if (!loop.first || patternOf(store, array, loop.counter) != LanePattern::Contiguous) return;
  const Affine start = byteOffsetOf(store, array).substituted(loop.counter, *loop.first);
  const auto keepsAlignment = [&](const Affine::Term& t) { return t.factor % vectorBytes == 0; };
  const std::uint64_t address = base + static_cast<std::uint64_t>(start.constant());
  if (std::ranges::all_of(start.terms(), keepsAlignment))
    loop.unalignedIterations =
        static_cast<std::int64_t>(-address % static_cast<std::uint64_t>(vectorBytes)) /
        bytesOf(store.type);
}

Body keepOnly(const Body& body, const std::string& counter) {
  Body kept;
  for (const NodePtr& node : body) {
    if ((node->loop() != nullptr && node->loop()->counter == counter) || isStraightLine(*node))
      kept.push_back(node);
    else if (containsLoop(bodyOf(*node), counter))
      kept.push_back(withBody(node, keepOnly(bodyOf(*node), counter)));
  }
  return kept;
}

} // namespace

double operationsOf(const Statement& statement) {
  double operations = 1;
  forEachExpr(statement, [&](const Expr& expr) { operations += expr->operands.empty() ? 0 : 1; });
  return operations;
}

const NestLoop& Nest::loop(const std::string& counter) const {
  return *std::ranges::find(loops, counter, &NestLoop::counter);
}

bool Nest::has(const std::string& counter) const {
  return std::ranges::find(loops, counter, &NestLoop::counter) != loops.end();
}

Names Nest::counters() const {
  Names names;
  for (const NestLoop& loop : loops) names.push_back(loop.counter);
  return names;
}

double Nest::bytesTouchedBy(const Access& access) const {
  auto bytes = static_cast<double>(bytesOf(access.type));
  for (const NestLoop& each : loops) bytes *= usesVariable(access, each.counter) ? each.trips : 1;
  return bytes;
}

bool Nest::callsExactMath(std::int64_t width, const Target& target) const {
  return std::ranges::any_of(mathCalls, [&](const Expr& call) {
    return vectorCallOf(*call, width, target) == VectorCall::Exact;
  });
}

std::vector<Nest> findNests(const Tree& tree) {
  std::vector<Nest> nests;
  std::map<const Loop*, NestLoop> described;
  forEachLoop(tree.body, {.domain = tree.assumptions}, [&](const Loop& loop, const Cursor& cursor) {
    if (loop.kind != LoopKind::Sequential) return;
    described[&loop] = describeLoop(loop, cursor, tree);
    if (!std::ranges::all_of(loop.body, [&](auto& node) { return canRunInStep(*node, tree); }))
      return;
    Nest nest;
    describeBody(loop, tree, nest);
    const Cursor inside = cursor.inside(loop);
    nest.work = nest.operations * countInstances(inside, tree.typicalValues());
    nest.innermostHasElders =
        !cursor.loops.empty() && cursor.loops.back()->body.front()->loop() != &loop;
    for (const Loop* around : inside.loops) {
      if (around->kind != LoopKind::Sequential) {
        nest.loops.clear();
        continue;
      }
      nest.loops.push_back(described.at(around));
      describeMovement(nest, tree, nest.loops.back());
      describeEdges(*around, inside.domain, nest.loops.back());
    }
    nests.push_back(std::move(nest));
  });
  std::ranges::sort(nests, [](const Nest& a, const Nest& b) {
    return a.work != b.work ? a.work > b.work : a.counters() < b.counters();
  });
  for (Nest& nest : nests) nest.hasNeighbours = nests.size() > 1;
  // Pieces of one loop take the same commands, so the busiest stands for them all.
  std::set<std::string> seen;
  const double most = nests.empty() ? 0 : nests.front().work;
  std::erase_if(nests, [&](const Nest& nest) {
    return nest.work <= most * leastShareOfWork || seen.size() >= maxNests ||
           !seen.insert(nest.loops.back().counter).second;
  });
  return nests;
}

void describeStorage(Nest& nest, const Tree& tree, std::span<const std::uint64_t> inputs,
                     std::int64_t vectorBytes) {
  const NestLoop& innermost = nest.loops.back();
  nest.hasCutoffTest = !refusalOf([&] { findCutoffTest(tree, innermost.counter); });
  for (const NestAccess& use : nest.accesses) {
    const std::string& name = use.access.array;
    const Array& array = tree.array(name);
    if (!use.written) continue;
    if (!use.inMemory && !usesVariable(use.access, innermost.counter))
      refusalOf([&] { nest.homes[name] = homeOf(tree, name).target.array; });
    if (array.storage == Storage::Memory && array.input < inputs.size())
      for (NestLoop& loop : nest.loops)
        describeAlignment(use.access, array, inputs[array.input], vectorBytes, loop);
  }
}

Names loneStreamsOf(const Nest& nest, const std::string& counter, std::int64_t cachedBytes) {
  const auto cached = static_cast<double>(cachedBytes);
  Names arrays;
  for (const NestAccess& use : nest.accesses) {
    const Access& access = use.access;
    const auto sharesArray = [&](const NestAccess& other) {
      return other.access.array == access.array;
    };
    if (use.inMemory && !access.indirect && nest.bytesTouchedBy(access) > 2 * cached &&
        std::abs(access.subscripts.back().factorOf(counter)) == 1 &&
        std::ranges::count_if(nest.accesses, sharesArray) == 1)
      arrays.push_back(access.array);
  }
  return arrays;
}

std::vector<const Loop*> busiestLoops(const Tree& tree) {
  std::vector<const Loop*> loops;
  double busiest = -1;
  const Valuation parameters = tree.typicalValues();
  forEachLoop(tree.body, {.domain = tree.assumptions}, [&](const Loop& loop, const Cursor& at) {
    const Cursor inside = at.inside(loop);
    const double runs = countInstances(inside, parameters);
    if (runs <= busiest) return;
    busiest = runs;
    loops = inside.loops;
  });
  return loops;
}

Tree isolateLoop(const Tree& tree, const std::string& counter) {
  Tree part = tree;
  part.body = keepOnly(tree.body, counter);
  part.exit = nullptr;
  return part;
}

} // namespace loopswap
