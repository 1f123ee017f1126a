#include "passes/plan/remarks.h"

#include "passes/analysis/check_legality.h"
#include "passes/plan/space/nests.h"
#include "passes/transform/normalize.h"
#include "passes/tree/error.h"
#include "passes/tree/reduction.h"
#include "passes/tree/walk.h"

#include <fmt/format.h>

namespace loopswap {
namespace {

constexpr std::size_t mostLoopsExamined = 32;

bool reducesInFastMode(const Tree& tree, const Dependence& dependence) {
  bool reduces = false;
  forEachStatement(relaxArithmetic(tree).body, {}, [&](const Statement& statement, const Cursor&) {
    reduces |= statement.id == dependence.source && statement.id == dependence.sink &&
               statement.target.array == dependence.array && matchReduction(statement);
  });
  return reduces;
}

std::optional<std::string> obstacleTo(const Loop& loop, const Tree& tree,
                                      const Dependences& dependences) {
  if (loop.kind == LoopKind::While)
    return "loop " + loop.counter + " ends on a test of its data, so it stays in order";
  if (loop.kind != LoopKind::Sequential) return std::nullopt;
  const Tree part = isolateLoop(tree, loop.counter);
  try {
    const Dependence* broken =
        findBrokenDependence(vectorize(part, loop.counter, {.width = 2}, {}), dependences);
    if (broken == nullptr) return std::nullopt;
    std::string text = fmt::format("loop {} cannot run in vector lanes as it stands: {}",
                                   loop.counter, dependences.describe(*broken));
    if (reducesInFastMode(part, *broken)) text += "; LOOPSWAP_FP=fast would allow it";
    for (const auto& [a, b] : tree.mayAlias)
      if (a == broken->array || b == broken->array)
        return text + fmt::format("; {} and {} might overlap", a, b);
    return text;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Bug) throw;
    if (!error.isUnknown()) return error.what();
    return fmt::format("it is unknown whether loop {} can run in vector lanes: {}", loop.counter,
                       error.what());
  }
}

} // namespace

std::vector<protocol::Remark> remarksOn(const Tree& tree, const Dependences& dependences) {
  std::vector<protocol::Remark> remarks;
  std::size_t examined = 0;
  forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor&) {
    if (++examined > mostLoopsExamined) return;
    if (std::optional<std::string> obstacle = obstacleTo(loop, tree, dependences))
      remarks.push_back({loop.line, std::move(*obstacle)});
  });
  return remarks;
}

} // namespace loopswap
