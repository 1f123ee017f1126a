#include "tools/ipo/recompile.h"

#include "tools/ipo/check.h"
#include "tools/ipo/import_callees.h"
#include "tools/wrapper/process.h"

namespace loopswap::ipo {

using namespace llvm;

std::unique_ptr<MemoryBuffer> recompile(const Unit& unit, const Imports& imports,
                                        const Toolchain& tools, const std::string& stem) {
  writeWithImports(unit, imports, stem + ".bc");
  std::vector<std::string> command = {"env"};
  append_range(command, unit.variables);
  command.push_back(unit.isFortran ? tools.flang : tools.clang);
  append_range(command, unit.options);
  append_values(command, "-fpass-plugin=" + tools.plugin, "-w", "-c", stem + ".bc", "-o",
                stem + ".o");
  if (const wrapper::ProcessResult result = wrapper::runProcess(command, ""); result.status != 0)
    throw std::runtime_error("the compiler failed: " +
                             StringRef(result.diagnostics).split('\n').first.str());

  auto object = checked(errorOrToExpected(MemoryBuffer::getFile(stem + ".o")));
  const ObjectContents contents = readObject(*object);
  if (!contents.definesSymbols) return nullptr;
  if (contents.strongSymbols != unit.contents.strongSymbols)
    throw std::runtime_error("its symbols have been changed since it was compiled");
  return object;
}

} // namespace loopswap::ipo
