#include "tools/tuner/store_entry_handle.h"

#include "runtime/engine/process/process_info.h"
#include "runtime/support/descriptor.h"
#include "runtime/support/text.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <sys/stat.h>

namespace loopswap::tuner {
namespace {

std::string digestOf(const std::string& text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

/// Equal in the ranks of one job, so that the claims of a job that was killed bind nobody.
std::string jobName() {
  std::string name;
  for (const char* variable :
       {"PMIX_NAMESPACE", "PMI_JOBID", "PMI_KVSNAME", "SLURM_JOB_ID", "SLURM_STEP_ID"})
    name += environmentValue(variable) + "/";
  return name;
}

} // namespace

StoreEntryHandle::StoreEntryHandle(const std::filesystem::path& storeDirectory,
                                   const store::Entry& shape)
    : store_(storeDirectory), region_(shape.key.region), name_(store::nameOf(shape)) {
  if (engine::launcherRank()) claims_ = storeDirectory / ("claims-" + digestOf(jobName() + name_));
}

StoreEntryHandle::~StoreEntryHandle() {
  for (const std::filesystem::path& file : claimed_) unlink(file.c_str());
  if (!claims_.empty()) rmdir(claims_.c_str());
}

std::optional<store::Entry> StoreEntryHandle::read() const {
  for (store::Entry& entry : store_.load(region_).entries)
    if (store::nameOf(entry) == name_) return std::move(entry);
  return std::nullopt;
}

bool StoreEntryHandle::claim(const std::string& schedule) {
  if (claims_.empty()) return true;
  mkdir(claims_.c_str(), 0700);
  const std::filesystem::path file = claims_ / digestOf(schedule);
  if (!Descriptor(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)))
    return errno != EEXIST;
  claimed_.push_back(file);
  return true;
}

} // namespace loopswap::tuner
