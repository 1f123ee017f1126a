// The objects and archives of a link command.
#pragma once

#include <llvm/Object/ArchiveWriter.h>

#include <atomic>
#include <set>

namespace loopswap::ipo {

/// Machine code, or bitcode for link-time optimization.
struct ObjectContents {
  /// The symbols that it defines for other objects, and that none of them may override.
  std::set<std::string> strongSymbols;
  /// Those that other objects must define. Weak references are not among them.
  std::set<std::string> neededSymbols;
  bool definesSymbols = false;
  /// Empty if it has none, or was made of several objects.
  std::string savedIr;
};

/// Anything else than an object has no contents. Throws std::runtime_error if it is damaged.
ObjectContents readObject(llvm::MemoryBufferRef bytes);

/// Throws std::runtime_error if it is damaged.
std::string bitcodeOf(llvm::StringRef savedIr);

/// An archive, or a lone file that counts as its only member.
class LinkInput {
public:
  /// A file that cannot be read has no members, and is left for the linker to complain of.
  explicit LinkInput(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool isArchive() const { return archive_ != nullptr; }
  [[nodiscard]] std::size_t size() const { return members_.size(); }
  [[nodiscard]] llvm::MemoryBufferRef member(std::size_t index) const;

  /// Different members may be replaced by different threads.
  void replace(std::size_t index, std::unique_ptr<llvm::MemoryBuffer> object);
  [[nodiscard]] bool hasReplacements() const { return hasReplacements_; }
  /// Writes all of it, with its replacements. Throws std::runtime_error.
  void write(const std::string& path) const;

private:
  std::string path_;
  std::unique_ptr<llvm::MemoryBuffer> file_;
  std::unique_ptr<llvm::object::Archive> archive_;
  std::vector<llvm::NewArchiveMember> members_;
  std::atomic<bool> hasReplacements_ = false;
};

} // namespace loopswap::ipo
