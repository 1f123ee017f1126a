#include "passes/embed/add_region_note.h"

#include "protocol/region_note.h"

#include <llvm/IR/Module.h>

namespace loopswap::embed {

void addRegionNote(llvm::Module& module, const EmbeddedRegion& region) {
  const std::string owner = protocol::regionNoteOwner;
  const std::string names = region.loop.kernel + '\0' + region.loop.file + '\0';
  std::string assembly;
  llvm::raw_string_ostream out(assembly);
  out << ".pushsection .note.loopswap,\"a\",%note\n.balign 4\n"
      << ".long " << owner.size() + 1 << ", " << sizeof(protocol::RegionNote) + names.size() << ", "
      << protocol::regionNoteType << "\n.asciz \"" << owner << "\"\n.balign 4\n"
      << ".long " << region.loop.line << ", " << region.loopDepth << "\n.ascii \"";
  out.write_escaped(names) << "\"\n.balign 4\n.popsection\n";
  module.appendModuleInlineAsm(assembly);
}

} // namespace loopswap::embed
