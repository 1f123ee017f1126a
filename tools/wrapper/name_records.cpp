#include "tools/wrapper/name_records.h"

#include <elf.h>

#include <cstring>
#include <filesystem>
#include <fstream>

namespace loopswap::wrapper {
namespace {

/// Empty if the file is no 64-bit ELF file, or has no such section.
std::string readSection(const std::string& path, std::string_view name) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return {};
  std::ifstream file(path, std::ios::binary);
  const auto bytesAt = [&](std::uint64_t offset, std::uint64_t count) {
    std::string bytes(offset <= size && count <= size - offset ? count : 0, '\0');
    if (!bytes.empty()) file.seekg(offset).read(bytes.data(), bytes.size());
    return bytes;
  };
  Elf64_Ehdr header{};
  bytesAt(0, sizeof header).copy(reinterpret_cast<char*>(&header), sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_shstrndx >= header.e_shnum)
    return {};
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  const std::size_t tableBytes = sections.size() * sizeof(Elf64_Shdr);
  bytesAt(header.e_shoff, tableBytes).copy(reinterpret_cast<char*>(sections.data()), tableBytes);
  const Elf64_Shdr& nameTable = sections[header.e_shstrndx];
  const std::string names = bytesAt(nameTable.sh_offset, nameTable.sh_size);
  for (const Elf64_Shdr& section : sections)
    if (section.sh_name < names.size() && name == names.c_str() + section.sh_name)
      return bytesAt(section.sh_offset, section.sh_size);
  return {};
}

} // namespace

std::vector<NameRecord> readRecords(const std::string& path) {
  std::istringstream section(readSection(path, embed::recordSection));
  std::vector<NameRecord> records;
  for (std::string text; std::getline(section, text, '\0');)
    if (text.size() > 2)
      records.push_back({embed::RecordKind{text[0]}, embed::Language{text[1]}, text.substr(2)});
  return records;
}

} // namespace loopswap::wrapper
