#include "passes/transform/commands.h"

#include "passes/tree/error.h"
#include "passes/tree/walk.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

namespace loopswap {
namespace {

/// Replaces each name by the tree's own spelling of it, and checks each number.
class ArgumentResolver : public ArgumentVisitor {
public:
  explicit ArgumentResolver(const Tree& tree) : tree_(tree) {
    forEachNode(tree.body, [&](const NodePtr& node) {
      if (const Loop* found = node->loop()) loops_.insert(found->counter);
    });
    for (const Parameter& parameter : tree.parameters) loops_.insert(parameter.name);
  }

  void array(std::string& name) override {
    std::set<std::string> arrays;
    for (const auto& [known, declaration] : tree_.arrays) arrays.insert(known);
    name = resolve(name, arrays, "array");
  }

  void loop(LoopHandle& handle) override { handle = resolve(handle.counter, loops_, "loop"); }

  void expression(Affine& value) override {
    Affine resolved(value.constant());
    for (const Affine::Term& term : value.terms())
      resolved = resolved + Affine::of(resolve(term.variable(), loops_, "loop"), term.factor);
    value = resolved;
  }

  void number(std::int64_t& value, NumberRange range) override { numberIn(range, value); }

private:
  /// Letter case matters only between names that differ in nothing else.
  static std::string resolve(const std::string& name, const std::set<std::string>& known,
                             const char* kind) {
    if (known.contains(name)) return name;
    const auto alike = [&](const std::string& other) {
      return strcasecmp(other.c_str(), name.c_str()) == 0;
    };
    if (std::ranges::count_if(known, alike) == 1) return *std::ranges::find_if(known, alike);
    throw Error(Error::Kind::BadInput, fmt::format("there is no {} '{}'; there are {}", kind, name,
                                                   fmt::join(known, ", ")));
  }

  const Tree& tree_;
  std::set<std::string> loops_;
};

template <typename... Each>
std::vector<Command> oneOfEach(std::type_identity<std::variant<Each...>> /*commands*/) {
  return {Each{}...};
}

} // namespace

Names countersOf(const LoopHandles& loops) {
  Names counters;
  counters.reserve(loops.size());
  for (const LoopHandle& loop : loops) counters.push_back(loop.counter);
  return counters;
}

std::int64_t numberIn(NumberRange range, const Affine& value) {
  if (!value.isConstant() || value.constant() < range.least || value.constant() > range.most)
    throw Error(Error::Kind::BadInput, fmt::format("'{}' is not a number from {} to {}",
                                                   value.text(), range.least, range.most));
  return value.constant();
}

void ArgumentVisitor::optionalLoop(std::optional<LoopHandle>& handle) {
  if (handle) loop(*handle);
}

void ArgumentVisitor::optionalNumber(std::optional<std::int64_t>& value, NumberRange range) {
  if (value) number(*value, range);
}

void ArgumentVisitor::loops(LoopHandles& handles) {
  for (LoopHandle& handle : handles) loop(handle);
}

const CommandKind& kindOf(const Command& command) {
  return std::visit([](const auto& typed) -> const CommandKind& { return typed.kind; }, command);
}

void visitArguments(Command& command, ArgumentVisitor& visitor) {
  std::visit([&](auto& typed) { typed.visit(visitor); }, command);
}

const LoopHandle* loopOf(const Command& command) {
  return std::visit(
      []<typename Typed>(const Typed& typed) -> const LoopHandle* {
        if constexpr (Typed::kind.phase == Phase::Order) return &typed.loop;
        return nullptr;
      },
      command);
}

bool changesOrder(const Command& command) {
  return kindOf(command).phase == Phase::Order && !kindOf(command).onlyCuts;
}

Command commandNamed(std::string_view name) {
  static const std::vector<Command> all = oneOfEach(std::type_identity<Command>());
  std::vector<std::string_view> names;
  for (const Command& command : all) {
    if (kindOf(command).name == name) return command;
    names.push_back(kindOf(command).name);
  }
  throw Error(Error::Kind::BadInput,
              fmt::format("there is no such command; there are {}", fmt::join(names, ", ")));
}

Tree applyCommand(const Tree& tree, Command command) {
  ArgumentResolver resolver(tree);
  visitArguments(command, resolver);
  return std::visit([&](const auto& typed) { return typed.apply(tree); }, command);
}

} // namespace loopswap
