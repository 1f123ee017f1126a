#include "tools/opt/select_passes.h"

#include "passes/tree/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace loopswap::opt {
namespace {

std::vector<const Pass*> passesNamed(const std::string& name) {
  std::vector<const Pass*> named;
  for (const Pass& pass : allPasses())
    if (pass.name == name || nameOf(pass.group) == name) named.push_back(&pass);
  if (named.empty())
    throw Error(Error::Kind::BadInput,
                fmt::format("there is no pass '{}'; see 'loopswap-opt --list-passes'", name));
  return named;
}

std::vector<const Pass*>::const_iterator findAmong(const std::vector<const Pass*>& run,
                                                   const std::string& name) {
  const auto found = std::ranges::find(run, passesNamed(name).back());
  if (found == run.end())
    throw Error(Error::Kind::BadInput, name + " is not among the passes that run");
  return found;
}

} // namespace

std::vector<const Pass*> passesToRun(const Options& options, bool inputIsTree) {
  std::vector<const Pass*> run;
  if (options.passes.empty()) {
    for (const Pass& pass : allPasses())
      if (!inputIsTree || pass.group != PassGroup::Raise) run.push_back(&pass);
  } else if (options.passes != "none") {
    for (const std::string& name : splitList(options.passes))
      std::ranges::copy(passesNamed(name), std::back_inserter(run));
  }
  if (!options.stopAfter.empty()) run.erase(findAmong(run, options.stopAfter) + 1, run.cend());
  return run;
}

std::set<const Pass*> passesToPrintAfter(const Options& options,
                                         const std::vector<const Pass*>& run) {
  if (options.printAfter == "all") return {run.begin(), run.end()};
  std::set<const Pass*> printed;
  for (const std::string& name : splitList(options.printAfter))
    printed.insert(*findAmong(run, name));
  return printed;
}

std::string listPasses() {
  std::string text;
  std::optional<PassGroup> group;
  for (const Pass& pass : allPasses()) {
    if (std::exchange(group, pass.group) != pass.group)
      text += fmt::format("{}\n", nameOf(pass.group));
    text += fmt::format("  {}\n", pass.name);
  }
  return text;
}

} // namespace loopswap::opt
