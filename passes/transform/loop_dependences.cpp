#include "passes/transform/loop_dependences.h"

#include "passes/transform/loop_editing.h"

namespace loopswap {

Body pathTo(const Body& body, const std::string& counter) {
  for (const NodePtr& node : body) {
    if (node->loop() != nullptr && node->loop()->counter == counter) return {node};
    if (containsLoop(bodyOf(*node), counter))
      return {withBody(node, pathTo(bodyOf(*node), counter))};
  }
  return {};
}

std::vector<Dependence> dependencesWithin(const Tree& tree, const std::string& counter) {
  Tree alone = tree;
  alone.body = pathTo(tree.body, counter);
  std::vector<Dependence> dependences = computeDependences(alone).all;
  std::erase_if(dependences, [&](const Dependence& dependence) {
    return !dependence.carrier.empty() && dependence.carrier != counter;
  });
  return dependences;
}

bool constrainsLanes(const Dependence& dependence) {
  if (dependence.carrier.empty()) return dependence.source != dependence.sink;
  const bool isFlow = dependence.sourceWrites && !dependence.sinkWrites;
  return !dependence.commutes && (dependence.source != dependence.sink || isFlow);
}

} // namespace loopswap
