// What an executable or a shared library says about an address in its code.
#pragma once

#include "passes/embed/loop_table.h"
#include "tools/profile/sampler.h"

#include <elfutils/libdw.h>

#include <optional>

namespace loopswap::profile {

/// An entry of the plugin's loop table.
struct Span {
  embed::SpanKind kind = embed::SpanKind::Function;
  std::string kernel;
  std::string file;
  std::int64_t line = 0;
  std::int64_t lastLine = 0;
  std::string reason;
  std::int64_t reasonLine = 0;
};

/// Those around one source line, the widest first.
using Spans = std::vector<const Span*>;

/// Addresses are those that the linker gave. A file that cannot be read knows nothing.
class ObjectFile {
public:
  explicit ObjectFile(const std::string& path);
  ~ObjectFile();
  ObjectFile(const ObjectFile&) = delete;
  ObjectFile& operator=(const ObjectFile&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool listsLoops() const { return !spansByFile_.empty() && dwarf_ != nullptr; }
  [[nodiscard]] std::optional<std::uint64_t> addressOf(std::uint64_t fileOffset) const;
  /// Empty if no symbol covers the address.
  [[nodiscard]] std::string symbolAt(std::uint64_t address) const;
  /// The caller's registers, unless the stack ends here or was not copied that far.
  [[nodiscard]] std::optional<Registers> unwind(std::uint64_t address, Registers registers,
                                                const StackSample& sample) const;
  /// For the address's source line, and then for each call that it was inlined at. Empty if the
  /// address has no line.
  const std::vector<Spans>& spansAt(std::uint64_t address);

private:
  struct Symbol {
    std::uint64_t end = 0;
    const char* name = nullptr;
  };

  void readSymbols(Elf_Scn* section, std::size_t nameSection);
  void readLoopTable(Elf_Scn* section);
  [[nodiscard]] Spans spansAround(Dwarf_Die& unit, const char* file, std::int64_t line) const;
  void addInlinedCalls(Dwarf_Die& unit, Dwarf_Die& scope, std::uint64_t address,
                       std::vector<Spans>& spans) const;

  std::string name_;
  Elf* elf_ = nullptr;
  Dwarf* dwarf_ = nullptr;
  Dwarf_CFI* frames_ = nullptr;
  std::map<std::uint64_t, Symbol> symbols_;
  std::map<std::string, std::vector<Span>> spansByFile_;
  std::map<std::uint64_t, std::vector<Spans>> spansByAddress_;
};

} // namespace loopswap::profile
