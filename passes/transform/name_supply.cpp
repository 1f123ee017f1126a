#include "passes/transform/name_supply.h"

#include "passes/tree/walk.h"

namespace loopswap {

NameSupply::NameSupply(const Tree& tree) {
  auto names = std::make_shared<std::set<std::string>>();
  for (const Parameter& parameter : tree.parameters) names->insert(parameter.name);
  for (const auto& [name, array] : tree.arrays) names->insert(name);
  forEachNode(tree.body, [&](const NodePtr& node) {
    if (const Loop* loop = node->loop()) names->insert(loop->counter);
  });
  inTree_ = std::move(names);
}

std::string NameSupply::fresh(const std::string& wanted) {
  std::string name = wanted;
  int& number = numbers_.try_emplace(wanted, 1).first->second;
  while (inTree_->contains(name) || !given_.insert(name).second)
    name = wanted + std::to_string(++number);
  return name;
}

} // namespace loopswap
