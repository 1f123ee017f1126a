#include "tools/ipo/select_imports.h"

#include "tools/ipo/summarize_unit.h"

#include <llvm/ADT/SetVector.h>

#include <algorithm>

namespace loopswap::ipo {

ImportSelector::ImportSelector(const std::vector<Unit>& units, Symbols redirected,
                               bool linksLibrary)
    : redirected_(std::move(redirected)), linksLibrary_(linksLibrary) {
  // The linker does not look into an archive for what an earlier object defines.
  for (const Unit& unit : units)
    for (const std::string& name : unit.contents.strongSymbols)
      if (const auto [entry, isNew] = homes_.emplace(name, &unit);
          !isNew && entry->second != nullptr &&
          (entry->second->input->isArchive() || !unit.input->isArchive()))
        entry->second = nullptr;
}

std::optional<ImportSelector::Definition> ImportSelector::find(const std::string& name,
                                                               const Unit& caller) const {
  const auto home = homes_.find(name);
  if (home == homes_.end() || home->second == nullptr || home->second == &caller ||
      home->second->dialect != caller.dialect)
    return std::nullopt;
  const auto found = home->second->exports.find(name);
  if (found == home->second->exports.end()) return std::nullopt;
  const Export& function = found->second;
  const auto meansAnother = [&](const std::string& symbol) {
    return redirected_.contains(symbol) || caller.privateNames.contains(symbol);
  };
  if ((linksLibrary_ && function.isVisible) || meansAnother(name) ||
      std::ranges::any_of(function.references, meansAnother))
    return std::nullopt;
  return Definition{home->second, &function};
}

/// Outside loops, a call matters if it brings loops that are tuned nowhere else, or that could be
/// fused with others.
Symbols ImportSelector::calleesWorthSeeing(const Unit& unit) const {
  Symbols names;
  for (const KernelCalls& kernel : unit.kernels) {
    names.insert(kernel.inLoops.begin(), kernel.inLoops.end());
    unsigned loops = kernel.loops;
    bool bringsLoops = false;
    for (const std::string& name : kernel.outsideLoops)
      if (const auto callee = find(name, unit); callee && callee->function->hasLoops) {
        ++loops;
        bringsLoops = true;
        if (!callee->function->isKernel) names.insert(name);
      }
    if (bringsLoops && loops > 1)
      names.insert(kernel.outsideLoops.begin(), kernel.outsideLoops.end());
  }
  return names;
}

Imports ImportSelector::importsOf(const Unit& unit) const {
  Imports imports;
  // A call that is weak, or that the compiler has removed, must not bring its callee into the
  // program.
  for (const std::string& first : calleesWorthSeeing(unit)) {
    if (!unit.contents.neededSymbols.contains(first)) continue;
    llvm::SetVector<llvm::StringRef> reached;
    reached.insert(first);
    unsigned size = 0;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const std::string name = reached[next].str();
      const std::optional<Definition> callee = find(name, unit);
      if (!callee || size + callee->function->size > largestImport) continue;
      size += callee->function->size;
      imports[callee->home].insert(name);
      const ObjectContents& home = callee->home->contents;
      for (const std::string& further : callee->function->callees)
        if (home.neededSymbols.contains(further) || home.strongSymbols.contains(further))
          reached.insert(further);
    }
  }
  return imports;
}

} // namespace loopswap::ipo
