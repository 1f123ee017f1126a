// A tree in the making: one statement for each instruction, and variables with no scope yet.
#pragma once

#include "passes/raise/facts.h"

namespace loopswap::raising {

/// A statement, or a loop around more items.
struct DraftItem {
  Pieces where = everywhere();
  Statement statement;
  /// The statement also runs where the instructions whose results it reads did not.
  bool speculative = false;
  std::optional<Loop> loop; ///< With no body of its own.
  std::vector<DraftItem> body;
};

/// Hands out names that differ from each other and resemble the source's.
class NameTable {
public:
  std::string unique(std::string_view hint, std::string_view fallback);
  /// Without a usable hint, the first of i, j, k... that is free.
  std::string counter(std::string_view hint);

private:
  std::set<std::string> taken_;
};

struct Draft {
  Tree tree; ///< Everything but the body and the variables.
  std::vector<DraftItem> items;
  NameTable names;
  /// What to call each variable that survives. Until then they are "%0", "%1"...
  std::vector<std::string> variableHints;
  /// The counter of the loop in which a local array's life starts anew.
  std::map<std::string, std::string> lifetimes;

  Access newVariable(Type type, std::string_view hint);
};

inline bool isVariable(const Access& access) { return access.array.starts_with('%'); }
std::size_t numberOf(const Access& variable);

/// Removes the statements whose results nothing needs, and the loops that leaves empty.
void removeDeadCode(Draft& draft);
/// Moves values into the statements that use them, where nothing they read changes in between.
void inlineVariables(Draft& draft);
/// Gives the variables their names and scopes, and the statements their guards and ids.
Tree finishDraft(Draft draft);

} // namespace loopswap::raising
