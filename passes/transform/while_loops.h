// Loops that end on a test of their data. Once an iteration after the last does nothing, such a
// loop can be cut into strips, and can run in step with others that end at other times.
#pragma once

#include "passes/tree/tree.h"

#include <functional>

namespace loopswap {

/// Puts each While that holds no other loop into that form.
///
///     do k { A } while more[k]
///     alive = true; do k { if (alive) A; if (alive) alive = more[k] } while alive
Tree maskWhileLoops(const Tree& tree);

/// Whether the node is a While in that form.
bool idlesWhenDone(const Loop& loop, const Tree& tree);
/// Whether the node has no loops but lane loops and such Whiles.
bool canRunInStep(const Node& node, const Tree& tree);

/// One While for a whole strip, whose points are counted by `point`; null if it lacks that form.
/// The variable `any` is added to `newVariables`.
///
///     do k { vector v { B(v) }; any = false; vector v { any |= alive[v] } } while any
NodePtr runInStep(const Loop& loop, const Tree& tree, const std::string& point,
                  const std::function<Body(const Body&)>& inLanes,
                  std::map<std::string, Array>& newVariables);

/// What `tile` and `unroll` do to a While, by the kind of `strip`. Empty if `loop` is none.
///
///     do k { B(k) } while alive   =>   do k.t { for k { B(size*k.t + k) } } while alive
std::optional<Tree> stripMineWhile(const Tree& tree, const std::string& loop, std::int64_t size,
                                   LoopKind strip);

} // namespace loopswap
