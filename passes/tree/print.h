// Trees as C-like text. parse.h describes the syntax.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Everything in the tree. A loop's lower bounds come before its upper ones.
std::string printTree(const Tree& tree);
/// For people: without declarations, ids, instances and source lines.
std::string printBody(const Body& body);

} // namespace loopswap
