#include "tools/ipo/link_input.h"

#include "passes/embed/saved_ir.h"
#include "tools/ipo/check.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/IR/Constants.h>
#include <llvm/Object/IRObjectFile.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/Endian.h>

namespace loopswap::ipo {
namespace {

using namespace llvm;
using namespace llvm::object;

/// `ld -r` joins the sections of its inputs, some of which may have saved no IR.
std::string savedIrOfMachineCode(const ObjectFile& file) {
  const auto namesSource = [](const SymbolRef& symbol) {
    return checked(symbol.getType()) == SymbolRef::ST_File;
  };
  if (count_if(file.symbols(), namesSource) > 1) return {};
  for (const SectionRef& section : file.sections())
    if (checked(section.getName()) == embed::savedIrSection)
      return checked(section.getContents()).str();
  return {};
}

std::string savedIrOfBitcode(const IRObjectFile& file) {
  std::vector<StringRef> found;
  for (const Module& module : file.modules())
    for (const GlobalVariable& variable : module.globals())
      if (variable.getSection() == embed::savedIrSection && variable.hasInitializer())
        if (const auto* bytes = dyn_cast<ConstantDataArray>(variable.getInitializer()))
          found.push_back(bytes->getRawDataValues());
  return found.size() == 1 ? found.front().str() : "";
}

} // namespace

ObjectContents readObject(MemoryBufferRef bytes) {
  const file_magic kind = identify_magic(bytes.getBuffer());
  if (kind != file_magic::elf_relocatable && kind != file_magic::bitcode) return {};
  LLVMContext context;
  const std::unique_ptr<SymbolicFile> file =
      kind == file_magic::bitcode
          ? std::unique_ptr<SymbolicFile>(checked(IRObjectFile::create(bytes, context)))
          : checked(ObjectFile::createObjectFile(bytes));
  ObjectContents contents;
  contents.savedIr = kind == file_magic::bitcode ? savedIrOfBitcode(cast<IRObjectFile>(*file))
                                                 : savedIrOfMachineCode(cast<ObjectFile>(*file));
  for (const BasicSymbolRef& symbol : file->symbols()) {
    const std::uint32_t flags = checked(symbol.getFlags());
    if ((flags & SymbolRef::SF_FormatSpecific) != 0) continue;
    const bool isDefined = (flags & SymbolRef::SF_Undefined) == 0;
    contents.definesSymbols |= isDefined;
    if ((flags & (SymbolRef::SF_Global | SymbolRef::SF_Weak | SymbolRef::SF_Common)) !=
        SymbolRef::SF_Global)
      continue;
    std::string name;
    raw_string_ostream out(name);
    check(symbol.printName(out));
    (isDefined ? contents.strongSymbols : contents.neededSymbols).insert(name);
  }
  return contents;
}

std::string bitcodeOf(StringRef savedIr) {
  // No source file gives this much, and a damaged size must not exhaust the memory.
  constexpr std::uint64_t largestBitcode = std::uint64_t{1} << 31;
  constexpr std::size_t header = sizeof(std::uint64_t);
  if (savedIr.size() < header || support::endian::read64le(savedIr.data()) > largestBitcode)
    throw std::runtime_error("its saved IR is damaged");
  SmallVector<std::uint8_t> bitcode;
  check(compression::zstd::decompress(arrayRefFromStringRef(savedIr.drop_front(header)), bitcode,
                                      support::endian::read64le(savedIr.data())));
  return toStringRef(bitcode).str();
}

LinkInput::LinkInput(std::string path) : path_(std::move(path)) {
  auto file = MemoryBuffer::getFile(path_, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file) return;
  file_ = std::move(*file);
  if (identify_magic(file_->getBuffer()) != file_magic::archive) {
    members_.emplace_back(file_->getMemBufferRef());
    return;
  }
  try {
    archive_ = checked(Archive::create(file_->getMemBufferRef()));
    Error error = Error::success();
    std::vector<Archive::Child> children;
    for (const Archive::Child& child : archive_->children(error)) children.push_back(child);
    check(std::move(error));
    for (const Archive::Child& child : children)
      members_.push_back(checked(NewArchiveMember::getOldMember(child, /*Deterministic=*/true)));
  } catch (const std::runtime_error&) {
    members_.clear();
  }
}

MemoryBufferRef LinkInput::member(std::size_t index) const {
  return members_[index].Buf->getMemBufferRef();
}

void LinkInput::replace(std::size_t index, std::unique_ptr<MemoryBuffer> object) {
  members_[index].Buf = std::move(object);
  hasReplacements_ = true;
}

void LinkInput::write(const std::string& path) const {
  check(isArchive() ? writeArchive(path, members_, SymtabWritingMode::NormalSymtab, Archive::K_GNU,
                                   /*Deterministic=*/true, /*Thin=*/false)
                    : writeToOutput(path, [&](raw_ostream& out) {
                        out << member(0).getBuffer();
                        return Error::success();
                      }));
}

} // namespace loopswap::ipo
