#include "passes/embed/add_loop_table.h"

#include "passes/embed/loop_table.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace loopswap::embed {

SkippedLoop spanOf(const Kernel& kernel) {
  SkippedLoop span{kernel.name, fileOf(*kernel.function)};
  const llvm::DISubprogram* source = kernel.function->getSubprogram();
  if (source == nullptr) return span;
  span.line = span.lastLine = source->getLine();
  for (const llvm::Instruction& instruction : llvm::instructions(*kernel.function))
    if (const llvm::DILocation* place = instruction.getDebugLoc().get();
        place != nullptr && place->getInlinedAt() == nullptr &&
        place->getFile() == source->getFile())
      span.lastLine = std::max(span.lastLine, place->getLine());
  return span;
}

void addLoopTable(llvm::Module& module, const std::vector<SkippedLoop>& functions,
                  const std::vector<SkippedLoop>& skipped, const RegionTable& regions) {
  if (module.debug_compile_units().empty() || functions.empty()) return;
  std::string assembly;
  llvm::raw_string_ostream out(assembly);
  const auto add = [&](SpanKind kind, const SkippedLoop& span) {
    if (span.line == 0) return;
    for (const std::string& field :
         {std::string(1, static_cast<char>(kind)), span.kernel, span.file,
          std::to_string(span.line), std::to_string(span.lastLine),
          kind == SpanKind::Loop ? span.reason : "", std::to_string(span.reasonLine)})
      (out << ".asciz \"").write_escaped(field) << "\"\n";
  };
  out << ".pushsection " << loopTableSection << ",\"\",%progbits\n";
  for (const SkippedLoop& function : functions) add(SpanKind::Function, function);
  for (const SkippedLoop& loop : skipped) add(SpanKind::Loop, loop);
  for (const EmbeddedRegion& region : regions.records)
    if (region.isRun && region.dispatched)
      add(SpanKind::Run, {.kernel = region.loop.kernel,
                          .file = region.loop.file,
                          .line = region.runLines.first,
                          .lastLine = region.runLines.last});
    else if (!region.isRun && (region.dispatched || region.withdrawn()))
      add(region.dispatched ? SpanKind::Region : SpanKind::Loop, region.loop);
  out << ".popsection\n";
  module.appendModuleInlineAsm(assembly);
}

} // namespace loopswap::embed
