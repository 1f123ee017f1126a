// The link step of `--ipo` and `-flto`, which lets regions hold callees from other files.
//
// Each object has saved its IR (passes/embed/saved_ir.h). This program copies the functions that a
// unit's kernels call into that IR, and compiles it again. The new object takes the place of the
// old one if a region has come to need such a copy. It is a program of its own because it loads
// LLVM, which the wrappers must not. tools/wrapper/link_with_imports.cpp starts it.
#include "passes/embed/plugin_interface.h"
#include "tools/ipo/recompile.h"
#include "tools/ipo/summarize_unit.h"

#include <llvm/Support/Parallel.h>
#include <llvm/Support/TargetSelect.h>

#include <deque>
#include <filesystem>
#include <iostream>

namespace loopswap::ipo {
namespace {

using namespace llvm;

struct Request {
  /// The replacement for input N, if it needs one, goes into the subdirectory N under its own name.
  std::filesystem::path directory;
  Toolchain tools;
  bool linksLibrary = false;
  Symbols redirected;
  std::vector<std::string> inputs;
};

/// Standard input holds the words for the linker, and then the inputs. A NUL ends each word, and an
/// empty word the first list.
std::vector<std::string> readList() {
  std::vector<std::string> words;
  for (std::string word; std::getline(std::cin, word, '\0') && !word.empty();)
    words.push_back(word);
  return words;
}

/// A failure costs only the unit in which it occurs.
void forEachUnit(std::vector<Unit>& units, function_ref<void(Unit&)> action) {
  parallelFor(0, units.size(), [&](std::size_t index) {
    Unit& unit = units[index];
    try {
      action(unit);
    } catch (const std::runtime_error& error) {
      const std::string member = unit.input->member(unit.member).getBufferIdentifier().str();
      std::cerr << "loopswap: warning: cannot optimize " + unit.input->path() +
                       (unit.input->isArchive() ? "(" + member + ")" : "") +
                       " across files: " + error.what() + "\n";
    }
  });
}

void replaceInputs(const Request& request) {
  std::deque<LinkInput> inputs(request.inputs.begin(), request.inputs.end());
  std::vector<Unit> units;
  for (LinkInput& input : inputs)
    for (std::size_t member = 0; member < input.size(); ++member) units.push_back({&input, member});
  forEachUnit(units, [](Unit& unit) {
    unit.contents = readObject(unit.input->member(unit.member));
    if (!unit.contents.savedIr.empty()) summarize(unit);
  });

  const ImportSelector selector(units, request.redirected, request.linksLibrary);
  forEachUnit(units, [&](Unit& unit) {
    const Imports imports = selector.importsOf(unit);
    if (imports.empty()) return;
    const std::string stem = request.directory / ("unit" + std::to_string(&unit - units.data()));
    if (auto object = recompile(unit, imports, request.tools, stem))
      unit.input->replace(unit.member, std::move(object));
  });

  for (const auto [index, input] : enumerate(inputs)) {
    if (!input.hasReplacements()) continue;
    const std::filesystem::path directory = request.directory / std::to_string(index);
    std::filesystem::create_directory(directory);
    input.write(directory / std::filesystem::path(input.path()).filename());
  }
}

} // namespace
} // namespace loopswap::ipo

int main(int argc, char** argv) {
  using namespace loopswap;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 5) {
    std::cerr << "loopswap-ipo is started by the compiler wrappers, as\n"
                 "  loopswap-ipo DIRECTORY CLANG FLANG PLUGIN program|library\n";
    return 2;
  }
  const std::vector<std::string> linkerWords = ipo::readList();
  // The assembly in a bitcode object defines symbols too.
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmParsers();
  for (const char* variable : {embed::listingVariable, embed::saveVariable}) unsetenv(variable);
  try {
    ipo::replaceInputs({.directory = words[0],
                        .tools = {words[1], words[2], words[3]},
                        .linksLibrary = words[4] == "library",
                        .redirected = {linkerWords.begin(), linkerWords.end()},
                        .inputs = ipo::readList()});
  } catch (const std::exception& error) {
    std::cerr << "loopswap: warning: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
