#include "passes/transform/apply_schedule.h"

#include "passes/analysis/check_legality.h"
#include "passes/transform/primitives.h"
#include "passes/transform/simplify.h"
#include "passes/transform/storage.h"
#include "passes/transform/variables.h"
#include "passes/tree/error.h"
#include "passes/tree/verify.h"
#include "passes/tree/walk.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>

namespace loopswap {
namespace {

constexpr std::int64_t maxLanes = 64;
constexpr std::int64_t maxNumber = std::int64_t{1} << 30;
/// Statements after unrolling. Beyond this, compiling takes longer than tuning can repay.
constexpr std::int64_t maxEmittedStatements = 20'000;

/// A command's arguments, read one by one against a tree.
class Arguments {
public:
  Arguments(const Command& command, const Tree& tree) : all_(command.arguments) {
    forEachNode(tree.body, [&](const NodePtr& node) {
      if (const Loop* loop = node->loop()) loops_.insert(loop->counter);
    });
    for (const Parameter& parameter : tree.parameters) loops_.insert(parameter.name);
    for (const auto& [name, array] : tree.arrays) arrays_.insert(name);
  }

  [[nodiscard]] bool remain() const { return next_ < all_.size(); }
  std::string loop() { return resolve(word(), loops_, "loop"); }
  std::string loopIfAny() { return remain() ? loop() : ""; }
  std::string array() { return resolve(word(), arrays_, "array"); }

  Names loops() {
    Names names;
    while (remain()) names.push_back(loop());
    return names;
  }

  Affine expression() {
    const Affine& given = take();
    Affine resolved(given.constant());
    for (const Affine::Term& term : given.terms())
      resolved = resolved + Affine::of(resolve(term.variable, loops_, "loop"), term.factor);
    return resolved;
  }

  std::int64_t number(std::int64_t least, std::int64_t most) {
    const Affine& given = take();
    if (!given.isConstant() || given.constant() < least || given.constant() > most)
      fail(fmt::format("'{}' is not a number from {} to {}", given.text(), least, most));
    return given.constant();
  }

  std::int64_t numberOr(std::int64_t fallback, std::int64_t least, std::int64_t most) {
    return remain() && all_[next_].isConstant() ? number(least, most) : fallback;
  }

  bool flag(const char* name) {
    const bool given = remain() && strcasecmp(all_[next_].text().c_str(), name) == 0;
    next_ += given ? 1 : 0;
    return given;
  }

  [[noreturn]] static void fail(const std::string& why) { throw Error(Error::Kind::BadInput, why); }

private:
  const Affine& take() {
    if (!remain()) fail("an argument is missing");
    return all_[next_++];
  }

  std::string word() { return take().text(); }

  /// Letter case matters only between names that differ in nothing else.
  static std::string resolve(const std::string& name, const std::set<std::string>& known,
                             const char* kind) {
    if (known.contains(name)) return name;
    const auto alike = [&](const std::string& k) {
      return strcasecmp(k.c_str(), name.c_str()) == 0;
    };
    if (std::ranges::count_if(known, alike) == 1) return *std::ranges::find_if(known, alike);
    fail(fmt::format("there is no {} '{}'; there are {}", kind, name, fmt::join(known, ", ")));
  }

  const std::vector<Affine>& all_;
  std::size_t next_ = 0;
  std::set<std::string> loops_;
  std::set<std::string> arrays_;
};

enum class Phase : std::uint8_t { Variables, Order, Packing, Hints };

struct CommandKind {
  std::string_view name;
  Phase phase;
  /// `first` is the first argument: a loop in the Order phase, and an array in the others.
  Tree (*apply)(const Tree& tree, const std::string& first, Arguments& rest);
};

using First = const std::string&;

constexpr std::array<CommandKind, 20> commandKinds{{
    {"privatize", Phase::Variables,
     [](const Tree& t, First array, Arguments&) { return privatize(t, array); }},
    {"inplace", Phase::Variables,
     [](const Tree& t, First variable, Arguments&) { return keepInPlace(t, variable); }},
    {"interchange", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) { return interchange(t, loop, a.loop()); }},
    {"distribute", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) {
       return distribute(t, loop, static_cast<std::size_t>(a.numberOr(0, 1, maxNumber)));
     }},
    {"fuse", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) { return fuse(t, loop, a.loop()); }},
    {"enclose", Phase::Order,
     [](const Tree& t, First loop, Arguments&) { return enclose(t, loop); }},
    {"lift", Phase::Order, [](const Tree& t, First loop, Arguments&) { return lift(t, loop); }},
    {"skew", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) { return skew(t, loop, a.expression()); }},
    {"reverse", Phase::Order,
     [](const Tree& t, First loop, Arguments&) { return reverse(t, loop); }},
    {"split", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) { return split(t, loop, a.expression()); }},
    {"peel", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) {
       return peel(t, loop, a.number(-maxNumber, maxNumber));
     }},
    {"tile", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) {
       const std::int64_t size = a.number(2, maxNumber);
       return tile(t, loop, size, a.loops());
     }},
    {"slice", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) {
       const std::int64_t size = a.number(1, maxNumber);
       return slice(t, loop, size, a.loops());
     }},
    {"jam", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) {
       const std::int64_t factor = a.number(2, maxLanes);
       return jam(t, loop, factor, a.loops());
     }},
    {"unroll", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) {
       return unroll(t, loop, a.number(2, maxLanes));
     }},
    {"vectorize", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) {
       const VectorShape shape{a.number(2, maxLanes), a.numberOr(1, 1, maxLanes), a.flag("masked")};
       return vectorize(t, loop, shape, a.loops());
     }},
    {"parallel", Phase::Order,
     [](const Tree& t, First loop, Arguments& a) {
       return parallelize(t, loop, a.numberOr(1, 1, maxNumber));
     }},
    {"pack", Phase::Packing,
     [](const Tree& t, First array, Arguments& a) {
       const std::string loop = a.loopIfAny();
       return pack(t, array, loop, a.loopIfAny());
     }},
    {"prefetch", Phase::Hints,
     [](const Tree& t, First array, Arguments& a) {
       const std::string loop = a.loop();
       return prefetch(t, array, loop, a.number(1, maxNumber));
     }},
    {"stream", Phase::Hints,
     [](const Tree& t, First array, Arguments&) { return stream(t, array); }},
}};

const CommandKind& kindOf(const Command& command) {
  const auto* const kind = std::ranges::find(commandKinds, command.name, &CommandKind::name);
  if (kind != commandKinds.end()) return *kind;
  std::string known;
  for (const CommandKind& other : commandKinds)
    known += fmt::format("{}{}", known.empty() ? "" : ", ", other.name);
  Arguments::fail("there is no such command; there are " + known);
}

std::int64_t emittedStatements(const Body& body) {
  std::int64_t count = 0;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    const bool unrolled = loop != nullptr && loop->kind == LoopKind::Unrolled;
    const std::int64_t copies = unrolled ? iterationsOf(*loop, {}).count() : 1;
    count += node->statement() != nullptr ? 1 : copies * emittedStatements(bodyOf(*node));
  }
  return count;
}

/// With `refused`, a command that does not apply goes there instead of ending the work.
Tree applyPhase(Tree tree, const Schedule& schedule, Phase phase, Schedule* refused) {
  for (const Command& command : schedule) {
    try {
      const CommandKind& kind = kindOf(command);
      if (kind.phase != phase) continue;
      Arguments arguments(command, tree);
      const std::string first = phase == Phase::Order ? arguments.loop() : arguments.array();
      Tree next = kind.apply(tree, first, arguments);
      if (arguments.remain()) Arguments::fail("there are too many arguments");
      if (emittedStatements(next.body) > maxEmittedStatements)
        throw Error(Error::Kind::Limit,
                    fmt::format("the code would have over {} statements", maxEmittedStatements));
      tree = std::move(next);
    } catch (const Error& error) {
      if (refused != nullptr && error.kind() != Error::Kind::Bug) {
        refused->push_back(command);
        continue;
      }
      throw Error(error.kind(), printCommand(command) + ": " + error.what(), error.line());
    }
  }
  return tree;
}

Tree applyStoragePhases(const Tree& reordered, const Schedule& schedule, Schedule* refused) {
  Tree tree = applyPhase(assignStorage(reordered), schedule, Phase::Packing, refused);
  tree.body = collapseSingleIterations(tree.body, tree.assumptions);
  return applyPhase(promote(tree), schedule, Phase::Hints, refused);
}

std::optional<Dependences> dependencesIfChanged(const Tree& rewritten, const Tree& original) {
  if (rewritten.body == original.body) return std::nullopt;
  return computeDependences(rewritten);
}

} // namespace

bool changesOrder(const Command& command) {
  return kindOf(command).phase == Phase::Order && command.name != "peel" &&
         command.name != "unroll";
}

std::optional<Dependences> changedDependences(const Tree& tree, const Schedule& schedule) {
  return dependencesIfChanged(applyPhase(tree, schedule, Phase::Variables, nullptr), tree);
}

Tree reorderLoops(const Tree& tree, const Schedule& schedule) {
  return applyPhase(applyPhase(tree, schedule, Phase::Variables, nullptr), schedule, Phase::Order,
                    nullptr);
}

Tree arrangeStorage(const Tree& reordered, const Schedule& schedule) {
  return applyStoragePhases(reordered, schedule, nullptr);
}

Tree arrangeStorageWherePossible(const Tree& reordered, Schedule& schedule) {
  Schedule refused;
  Tree tree = applyStoragePhases(reordered, schedule, &refused);
  // Of two equal commands, it is the later that finds nothing left to do.
  for (const Command& command : refused)
    schedule.erase(std::find(schedule.rbegin(), schedule.rend(), command).base() - 1);
  return tree;
}

Tree applySchedule(const Tree& tree, const Dependences& dependences, const Schedule& schedule) {
  const Tree rewritten = applyPhase(tree, schedule, Phase::Variables, nullptr);
  const Tree reordered = applyPhase(rewritten, schedule, Phase::Order, nullptr);
  verifyTree(reordered);
  const std::optional<Dependences> changed = dependencesIfChanged(rewritten, tree);
  checkLegality(reordered, changed ? *changed : dependences);
  Tree result = arrangeStorage(reordered, schedule);
  verifyTree(result);
  return result;
}

} // namespace loopswap
