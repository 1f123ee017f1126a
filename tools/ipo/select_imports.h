// Chooses the functions that are copied into a unit. The plugin decides later which of them a
// region needs, so this has only to leave out those that none could.
#pragma once

#include "tools/ipo/unit.h"

namespace loopswap::ipo {

/// The names of functions, by the unit that defines them. Units are in the order of the command.
using Imports = std::map<const Unit*, Symbols>;

class ImportSelector {
public:
  /// `redirected` are symbols whose references the linker may bind otherwise, as with `--wrap`.
  ImportSelector(const std::vector<Unit>& units, Symbols redirected, bool linksLibrary);

  [[nodiscard]] Imports importsOf(const Unit& unit) const;

private:
  struct Definition {
    const Unit* home;
    const Export* function;
  };

  [[nodiscard]] std::optional<Definition> find(const std::string& name, const Unit& caller) const;
  [[nodiscard]] Symbols calleesWorthSeeing(const Unit& unit) const;

  /// Null for a symbol that has several definitions, any of which the linker might take.
  std::map<std::string, const Unit*> homes_;
  Symbols redirected_;
  bool linksLibrary_;
};

} // namespace loopswap::ipo
