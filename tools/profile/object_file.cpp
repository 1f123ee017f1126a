#include "tools/profile/object_file.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <memory>
#include <sstream>

namespace loopswap::profile {
namespace {

namespace fs = std::filesystem;

// DWARF's numbers on x86-64.
constexpr int framePointerNumber = 6;
constexpr int stackPointerNumber = 7;
constexpr int returnAddressNumber = 16;

std::int64_t numberIn(const std::string& text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

Dwarf_Word numberOf(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

/// The value that a function saved in its frame, whose canonical address is `base`.
std::optional<std::uint64_t> savedRegister(Dwarf_Frame& frame, int number, std::uint64_t base,
                                           const StackSample& sample) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(&frame, number, room.data(), &steps, &count) != 0 || count != 2 ||
      steps[0].atom != DW_OP_call_frame_cfa || steps[1].atom != DW_OP_plus_uconst)
    return std::nullopt;
  const std::uint64_t word = (base + steps[1].number - sample.registers.stackPointer) / 8;
  return word < sample.stack.size() ? std::optional(sample.stack[word]) : std::nullopt;
}

/// Clang writes no index of the units' addresses.
std::optional<Dwarf_Die> unitAt(Dwarf* dwarf, std::uint64_t address) {
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;)
    if (dwarf_haspc(&entry, address) > 0) return entry;
  return std::nullopt;
}

/// Code that was merged from two lines has none, and is taken to be like the code before it.
Dwarf_Line* rowWithLine(Dwarf_Die& unit, std::uint64_t& address, int& line) {
  constexpr int mostRows = 8;
  for (int rows = 0; rows < mostRows; ++rows, --address) {
    Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
    if (row == nullptr || dwarf_lineno(row, &line) != 0) break;
    if (line != 0) return row;
    dwarf_lineaddr(row, &address);
  }
  return nullptr;
}

} // namespace

ObjectFile::ObjectFile(const std::string& path) : name_(fs::path(path).filename()) {
  std::error_code ignored;
  const int file = fs::is_regular_file(path, ignored) ? open(path.c_str(), O_RDONLY) : -1;
  if (file < 0) return;
  elf_version(EV_CURRENT);
  elf_ = elf_begin(file, ELF_C_READ_MMAP, nullptr);
  elf_cntl(elf_, ELF_C_FDREAD);
  close(file);
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return;
  frames_ = dwarf_getcfi_elf(elf_);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
      readSymbols(section, header.sh_link);
    const char* name = elf_strptr(elf_, names, header.sh_name);
    if (name != nullptr && std::string_view(name) == embed::loopTableSection)
      readLoopTable(section);
  }
  if (!spansByFile_.empty()) dwarf_ = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
}

ObjectFile::~ObjectFile() {
  dwarf_end(dwarf_);
  dwarf_cfi_end(frames_);
  elf_end(elf_);
}

void ObjectFile::readSymbols(Elf_Scn* section, std::size_t nameSection) {
  Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Sym symbol;
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    const char* name = elf_strptr(elf_, nameSection, symbol.st_name);
    if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0)
      continue;
    Symbol& known = symbols_[symbol.st_value];
    // Of aliases such as `free` and `__libc_free`, the user knows the shortest.
    if (known.name == nullptr ||
        std::string_view(name).size() < std::string_view(known.name).size())
      known = {symbol.st_value + symbol.st_size, name};
  }
}

void ObjectFile::readLoopTable(Elf_Scn* section) {
  const Elf_Data* data = elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return;
  std::istringstream table(std::string(static_cast<const char*>(data->d_buf), data->d_size));
  const auto read = [&](std::string& field) { return !!std::getline(table, field, '\0'); };
  for (std::array<std::string, 7> fields; std::ranges::all_of(fields, read);) {
    const auto& [kind, kernel, file, line, lastLine, reason, reasonLine] = fields;
    spansByFile_[fs::path(file).lexically_normal()].push_back(
        {static_cast<embed::SpanKind>(kind[0]), kernel, file, numberIn(line), numberIn(lastLine),
         reason, numberIn(reasonLine)});
  }
  // A function counts as wider than a loop on the same lines.
  for (auto& [file, spans] : spansByFile_)
    std::ranges::sort(spans, {}, [](const Span& span) {
      return std::pair(span.line - span.lastLine, span.kind != embed::SpanKind::Function);
    });
}

std::optional<std::uint64_t> ObjectFile::addressOf(std::uint64_t fileOffset) const {
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf_, index, &segment) != nullptr; ++index)
    if (segment.p_type == PT_LOAD && fileOffset - segment.p_offset < segment.p_filesz)
      return segment.p_vaddr + fileOffset - segment.p_offset;
  return std::nullopt;
}

std::string ObjectFile::symbolAt(std::uint64_t address) const {
  const auto next = symbols_.upper_bound(address);
  if (next == symbols_.begin() || address >= std::prev(next)->second.end) return "";
  return std::prev(next)->second.name;
}

std::optional<Registers> ObjectFile::unwind(std::uint64_t address, Registers registers,
                                            const StackSample& sample) const {
  Dwarf_Frame* found = nullptr;
  if (dwarf_cfi_addrframe(frames_, address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, std::free);
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(found, &steps, &count) != 0) return std::nullopt;
  // The linker's stubs have a longer rule. Once they are bound, they put nothing on the stack.
  std::uint64_t base = registers.stackPointer + 8;
  if (count == 1 && steps->atom == DW_OP_bregx && steps->number == framePointerNumber)
    base = registers.framePointer + steps->number2;
  else if (count == 1 && steps->atom == DW_OP_bregx && steps->number == stackPointerNumber)
    base = registers.stackPointer + steps->number2;
  else if (!symbolAt(address).empty())
    return std::nullopt;
  const std::optional<std::uint64_t> caller =
      savedRegister(*frame, returnAddressNumber, base, sample);
  if (!caller || base <= registers.stackPointer) return std::nullopt;
  // The return address itself may be on the line after the call.
  return Registers{
      savedRegister(*frame, framePointerNumber, base, sample).value_or(registers.framePointer),
      base, *caller - 1};
}

const std::vector<Spans>& ObjectFile::spansAt(std::uint64_t address) {
  const auto [entry, isNew] = spansByAddress_.try_emplace(address);
  std::vector<Spans>& spans = entry->second;
  std::optional<Dwarf_Die> unit = isNew && listsLoops() ? unitAt(dwarf_, address) : std::nullopt;
  int line = 0;
  if (Dwarf_Line* row = unit ? rowWithLine(*unit, address, line) : nullptr) {
    spans.push_back(spansAround(*unit, dwarf_linesrc(row, nullptr, nullptr), line));
    addInlinedCalls(*unit, *unit, address, spans);
  }
  return spans;
}

Spans ObjectFile::spansAround(Dwarf_Die& unit, const char* file, std::int64_t line) const {
  if (file == nullptr) return {};
  Dwarf_Attribute attribute;
  const char* directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  auto found = spansByFile_.find(fs::path(file).lexically_normal());
  if (found == spansByFile_.end() && directory != nullptr)
    found = spansByFile_.find((fs::path(directory) / file).lexically_normal());
  Spans around;
  if (found != spansByFile_.end())
    for (const Span& span : found->second)
      if (span.line <= line && line <= span.lastLine) around.push_back(&span);
  return around;
}

void ObjectFile::addInlinedCalls(Dwarf_Die& unit, Dwarf_Die& scope, std::uint64_t address,
                                 std::vector<Spans>& spans) const {
  Dwarf_Die child;
  for (int end = dwarf_child(&scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    // These can hold a function without covering its code.
    const bool holdsFunctions =
        tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram;
    if (!holdsFunctions && dwarf_haspc(&child, address) <= 0) continue;
    addInlinedCalls(unit, child, address, spans);
    Dwarf_Files* files = nullptr;
    if (tag == DW_TAG_inlined_subroutine && dwarf_getsrcfiles(&unit, &files, nullptr) == 0)
      spans.push_back(spansAround(
          unit, dwarf_filesrc(files, numberOf(child, DW_AT_call_file), nullptr, nullptr),
          static_cast<std::int64_t>(numberOf(child, DW_AT_call_line))));
  }
}

} // namespace loopswap::profile
