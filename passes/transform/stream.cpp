#include "passes/transform/loop_editing.h"
#include "passes/transform/storage.h"

namespace loopswap {
namespace {

Body markStores(const Body& body, const std::string& array, bool inVector) {
  Body result;
  for (const NodePtr& node : body) {
    const Statement* store = node->statement();
    if (store != nullptr && inVector && store->target.array == array && !store->predicate) {
      Statement marked = *store;
      marked.nonTemporal = true;
      result.push_back(makeNode(std::move(marked)));
      continue;
    }
    const bool vector = node->loop() != nullptr && node->loop()->kind == LoopKind::Vector;
    result.push_back(withBody(node, markStores(bodyOf(*node), array, vector)));
  }
  return result;
}

} // namespace

Tree stream(const Tree& tree, const std::string& array) {
  Tree result = tree;
  result.body = markStores(tree.body, array, false);
  if (result.body == tree.body) refuse("there is no unconditional vector store to " + array);
  return result;
}

} // namespace loopswap
