#pragma once

#include "runtime/store/store.h"

namespace loopswap::tuner {

/// One shape's entry in the store. The ranks of an MPI job also meet there: each claims a schedule
/// before it tries it, by creating a file, and reads the others' results from the entry.
class StoreEntryHandle {
public:
  StoreEntryHandle(const std::filesystem::path& storeDirectory, const store::Entry& shape);
  ~StoreEntryHandle();
  StoreEntryHandle(const StoreEntryHandle&) = delete;
  StoreEntryHandle& operator=(const StoreEntryHandle&) = delete;

  [[nodiscard]] std::optional<store::Entry> read() const;
  /// Throws std::system_error.
  void write(const store::Entry& entry) { store_.save(entry); }
  /// False if another rank has the schedule.
  bool claim(const std::string& schedule);

private:
  store::Store store_;
  std::string region_;
  std::string name_;
  std::filesystem::path claims_; ///< Empty outside an MPI job.
  std::vector<std::filesystem::path> claimed_;
};

} // namespace loopswap::tuner
