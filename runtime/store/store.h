// The store keeps winners on disk, so that later runs start on them. Each shape has one entry
// (entry.h) in one file, DIRECTORY/v1/REGION/NAME. A file is written under a temporary name and
// renamed, so any number of processes can share a store without locks. This folder knows the format
// and the files; runtime/engine/storage decides when to read and write them.
#pragma once

#include "runtime/dispatch/store_hint.h"
#include "runtime/store/entry.h"

#include <filesystem>

namespace loopswap::store {

/// The directory that a value of LOOPSWAP_STORE means; an empty value means the default under
/// XDG_CACHE_HOME. Empty if the store is off, or there is no home.
std::filesystem::path directoryFor(const std::string& setting);
/// The same for the value in the environment.
std::filesystem::path configuredDirectory();

struct Listing {
  /// Those that others could have written have no objects.
  std::vector<Entry> entries;
  /// One for each file that could not be read.
  std::vector<std::string> problems;
};

/// Where an entry is.
struct Address {
  std::string region;
  std::string name;
  auto operator<=>(const Address&) const = default;
};

class Store {
public:
  static constexpr std::uintmax_t defaultCapBytes = std::uintmax_t{256} << 20;

  explicit Store(const std::filesystem::path& directory, std::uintmax_t capBytes = defaultCapBytes);

  /// A few system calls, and no allocation.
  [[nodiscard]] StoreHint hintFor(const protocol::RegionDescriptor& region) const noexcept;
  /// Whether objects of the region can be saved here, and would be loaded again.
  [[nodiscard]] bool keepsObjects(const std::string& region) const;
  /// Throws std::runtime_error.
  [[nodiscard]] Entry load(const Address& address) const;
  [[nodiscard]] Listing load(const std::string& region) const;
  [[nodiscard]] Listing loadAll() const;

  /// Replaces the entry of the same name unless that is the result of a finished search and this is
  /// not, or this is only a schedule and no faster, or that is of a newer format. Returns whether
  /// it was written. Throws std::system_error.
  bool save(const Entry& entry);
  void remove(const Address& address) const;

  /// The entries that a program should load as it starts. Only a hint, so failures are ignored.
  [[nodiscard]] std::vector<Address> usedBy(const std::string& program) const;
  void noteUse(const std::string& program, const std::vector<Address>& addresses) const;

  /// Deletes the entries that were used longest ago until the rest are within the cap.
  void trim() const;
  /// Deletes every entry and nothing else, and returns their number. Throws std::system_error.
  std::size_t clear() const;

private:
  [[nodiscard]] std::filesystem::path listOf(const std::string& program) const;
  [[nodiscard]] std::vector<std::filesystem::path> directories() const;
  void readRegion(const std::filesystem::path& directory, Listing& listing) const;
  [[nodiscard]] Entry read(const std::filesystem::path& file) const;

  std::filesystem::path root_;
  std::uintmax_t capBytes_;
  /// Since the last trim; starts high so that a process's first save trims.
  std::uintmax_t writtenBytes_;
};

/// Throws std::system_error.
protocol::Bytes readFile(const std::filesystem::path& path);
/// Readers see all of the old contents or all of the new. Throws std::system_error.
void replaceFile(const std::filesystem::path& path, const protocol::Bytes& bytes);

} // namespace loopswap::store
