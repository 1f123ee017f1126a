#include "runtime/store/store.h"

#include "runtime/support/descriptor.h"
#include "runtime/support/path_setting.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>

namespace loopswap::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporaryMark = ".part";
constexpr std::string_view savingName = "saving";
constexpr std::string_view programsName = "programs";
constexpr std::size_t hashLetters = 32;
constexpr off_t maxFileBytes = off_t{512} << 20;

[[noreturn]] void fail(const fs::path& path, int error = errno) {
  throw std::system_error(error, std::generic_category(), path.string());
}

bool onlyUserCanWrite(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool isTemporary(const fs::path& file) {
  return file.filename().string().find(temporaryMark) != std::string::npos;
}

bool hasOurName(const fs::path& path) {
  const std::string name = path.filename();
  return std::min(name.find_first_not_of("0123456789abcdef"), name.size()) == hashLetters;
}

/// Other processes may be deleting the same things, so errors mean only that less is found.
/// `opendir`, and so a directory iterator, would use the application's heap.
std::vector<fs::path> childrenOf(const fs::path& directory) {
  std::vector<fs::path> children;
  const Descriptor listing(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  std::array<dirent64, 32> buffer; // Filled by getdents64, with records of any length.
  const auto* records = reinterpret_cast<const char*>(buffer.data());
  for (ssize_t bytes = 0; (bytes = getdents64(listing.get(), buffer.data(), sizeof buffer)) > 0;)
    for (ssize_t offset = 0; offset < bytes;) {
      const auto* record = reinterpret_cast<const dirent64*>(records + offset);
      offset += record->d_reclen;
      fs::path child = directory / static_cast<const char*>(record->d_name);
      if (std::error_code error; hasOurName(child) && !fs::is_symlink(child, error))
        children.push_back(std::move(child));
    }
  std::ranges::sort(children);
  return children;
}

void makePrivateDirectories(const fs::path& directory) {
  if (mkdir(directory.c_str(), 0700) == 0 || errno == EEXIST) return;
  if (errno != ENOENT || directory == directory.parent_path()) fail(directory);
  makePrivateDirectories(directory.parent_path());
  if (mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST) fail(directory);
}

char* writeHex(char* text, std::uint64_t value) noexcept {
  for (int shift = 60; shift >= 0; shift -= 4) *text++ = "0123456789abcdef"[(value >> shift) % 16];
  return text;
}

/// Nothing if there is no file. Raw system calls, since the library's are points of cancellation.
std::optional<std::int32_t> readSaving(const char* path) noexcept {
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  std::array<char, 24> text{};
  syscall(SYS_read, file, text.data(), text.size());
  syscall(SYS_close, file);
  std::int32_t ns = 0;
  std::from_chars(text.begin(), text.end(), ns);
  return std::clamp(ns, 0, longestStoreWaitNs);
}

void raiseSaving(const fs::path& directory, const Entry& entry) {
  const bool hasObject = !entry.winner.object.empty() || entry.history.challenger;
  const double ns = hasObject ? entry.savingNs.value_or(longestStoreWaitNs) : 0;
  const bool keepsOriginal =
      entry.winner.object.empty() && entry.winner.candidate.schedule == protocol::originalSchedule;
  // A challenger of the original that promises less than it takes to load is worth no wait.
  if (keepsOriginal && ns < loadingNs) return;
  const auto saving =
      static_cast<std::int32_t>(ns > 0 ? std::min<double>(ns, longestStoreWaitNs) : 0);
  const fs::path file = directory / savingName;
  const std::string text = std::to_string(saving);
  if (const auto known = readSaving(file.c_str()); !known || saving > *known)
    replaceFile(file, {text.begin(), text.end()});
}

bool isOfNewerFormat(const fs::path& file) {
  if (access(file.c_str(), F_OK) != 0) return false;
  try {
    protocol::Bytes bytes = readFile(file);
    protocol::unpack(bytes);
    return false;
  } catch (const std::runtime_error& error) {
    return dynamic_cast<const protocol::NewerFormat*>(&error) != nullptr;
  }
}

void removeIfEmpty(const fs::path& directory) {
  if (!childrenOf(directory).empty()) return;
  unlink((directory / savingName).c_str());
  rmdir(directory.c_str());
}

} // namespace

fs::path directoryFor(const std::string& setting) {
  if (meansNoPath(setting)) return {};
  if (!setting.empty()) return setting;
  if (const fs::path cache = environmentValue("XDG_CACHE_HOME"); cache.is_absolute())
    return cache / "loopswap";
  const fs::path home = environmentValue("HOME");
  return home.empty() || meansNoPath(home.native()) ? fs::path() : home / ".cache" / "loopswap";
}

fs::path configuredDirectory() { return directoryFor(environmentValue("LOOPSWAP_STORE")); }

protocol::Bytes readFile(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) fail(path);
  if (status.st_size > maxFileBytes) fail(path, EFBIG);
  protocol::Bytes bytes(status.st_size);
  const ssize_t count = ::read(file.get(), bytes.data(), bytes.size());
  if (count < 0) fail(path);
  bytes.resize(count);
  return bytes;
}

void replaceFile(const fs::path& path, const protocol::Bytes& bytes) {
  std::string temporary = path.string().append(temporaryMark) + "XXXXXX";
  const Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) fail(path);
  // NFS reports a full disk only when a descriptor of the file is closed.
  if (file.writeAll({reinterpret_cast<const char*>(bytes.data()), bytes.size()}) &&
      close(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)) == 0 &&
      rename(temporary.c_str(), path.c_str()) == 0)
    return;
  const int error = errno;
  unlink(temporary.c_str());
  fail(path, error);
}

Store::Store(const fs::path& directory, std::uintmax_t capBytes)
    : root_(fs::absolute(directory) / "v1"), capBytes_(capBytes), writtenBytes_(capBytes) {}

StoreHint Store::hintFor(const protocol::RegionDescriptor& region) const noexcept {
  std::array<char, PATH_MAX> path; // Filled below.
  if (root_.native().size() + hashLetters + savingName.size() + 3 > path.size())
    return {Stored::Nothing};
  char* end = std::ranges::copy(root_.native(), path.data()).out;
  *end++ = '/';
  for (const std::uint64_t half : region.contentHash) end = writeHex(end, half);
  *end = '\0';
  if (access(path.data(), F_OK) != 0) return {Stored::Nothing};
  *end++ = '/';
  *std::ranges::copy(savingName, end).out = '\0';
  const std::optional<std::int32_t> savingNs = readSaving(path.data());
  return {savingNs ? Stored::Variants : Stored::OnlyOriginals, savingNs.value_or(0)};
}

bool Store::keepsObjects(const std::string& region) const {
  const std::array path{root_ / region, root_, root_.parent_path()};
  return std::ranges::all_of(path, onlyUserCanWrite) && access(path[0].c_str(), W_OK) == 0;
}

Entry Store::read(const fs::path& file) const {
  std::vector<Entry> entries = decodeEntries(readFile(file));
  if (entries.size() != 1) throw protocol::WireError("it is not one entry");
  const std::array path{file, file.parent_path(), root_, root_.parent_path()};
  if (!std::ranges::all_of(path, onlyUserCanWrite)) dropObject(entries.front());
  return std::move(entries.front());
}

void Store::readRegion(const fs::path& directory, Listing& listing) const {
  for (const fs::path& file : childrenOf(directory)) {
    if (isTemporary(file)) continue;
    try {
      listing.entries.push_back(read(file));
    } catch (const protocol::WireError& error) {
      listing.problems.push_back(file.string() + ": " + error.what());
    } catch (const std::system_error& error) {
      if (error.code().value() != ENOENT) listing.problems.emplace_back(error.what());
    }
  }
}

Listing Store::load(const std::string& region) const {
  Listing listing;
  readRegion(root_ / region, listing);
  utimensat(AT_FDCWD, (root_ / region).c_str(), nullptr, 0); // Trimming goes by this time.
  return listing;
}

Entry Store::load(const Address& address) const {
  utimensat(AT_FDCWD, (root_ / address.region).c_str(), nullptr, 0);
  return read(root_ / address.region / address.name);
}

Listing Store::loadAll() const {
  Listing listing;
  for (const fs::path& directory : childrenOf(root_)) readRegion(directory, listing);
  return listing;
}

bool Store::save(const Entry& entry) {
  const fs::path file = root_ / entry.key.region / nameOf(entry);
  bool isNew = true;
  try {
    const Entry old = read(file);
    isNew = false;
    if (old.described && !entry.described) return false;
    const bool oldIsUsable = old.compiler == entry.compiler || entry.compiler.empty();
    // Only a run that started from the finished search may open it again.
    const bool reopens = entry.history.runs > old.history.runs && entry.tunedNs == old.tunedNs;
    if (oldIsUsable && old.settled && !entry.settled && !reopens) return false;
    if (entry.compiler.empty() && old.described && old.winnerNs > 0 &&
        old.winnerNs <= entry.winnerNs)
      return false;
  } catch (const protocol::NewerFormat&) {
    return false;
  } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): nothing worth keeping.
  }
  const protocol::Bytes bytes = encodeEntries({entry});
  makePrivateDirectories(file.parent_path());
  replaceFile(file, bytes);
  raiseSaving(file.parent_path(), entry);
  writtenBytes_ += bytes.size();
  if (isNew && writtenBytes_ > capBytes_ / 16) {
    writtenBytes_ = 0;
    trim();
  }
  return true;
}

void Store::remove(const Address& address) const {
  unlink((root_ / address.region / address.name).c_str());
}

fs::path Store::listOf(const std::string& program) const {
  const XXH128_hash_t hash = XXH3_128bits(program.data(), program.size());
  std::string name(hashLetters, '0');
  writeHex(writeHex(name.data(), hash.high64), hash.low64);
  return root_ / programsName / name;
}

std::vector<Address> Store::usedBy(const std::string& program) const {
  std::vector<Address> addresses;
  const fs::path list = listOf(program);
  if (access(list.c_str(), F_OK) != 0) return addresses; // The first exception costs a millisecond.
  try {
    protocol::Bytes bytes = readFile(list);
    const protocol::Bytes payload = protocol::unpack(bytes).value_or(protocol::Bytes());
    const std::string text(payload.begin(), payload.end());
    if (text.find_first_not_of("0123456789abcdef") != text.npos) return addresses;
    for (std::size_t at = 0; at + 2 * hashLetters <= text.size(); at += 2 * hashLetters)
      addresses.push_back(
          {text.substr(at, hashLetters), text.substr(at + hashLetters, hashLetters)});
  } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): it is only a hint.
  }
  return addresses;
}

void Store::noteUse(const std::string& program, const std::vector<Address>& addresses) const {
  if (addresses == usedBy(program) || isOfNewerFormat(listOf(program))) return;
  std::string text;
  for (const Address& address : addresses) text += address.region + address.name;
  try {
    makePrivateDirectories(root_ / programsName);
    replaceFile(listOf(program), protocol::pack(protocol::Bytes(text.begin(), text.end())));
  } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): it is only a hint.
  }
}

std::vector<fs::path> Store::directories() const {
  std::vector<fs::path> all = childrenOf(root_);
  if (std::error_code error; !fs::is_symlink(root_ / programsName, error))
    all.push_back(root_ / programsName);
  return all;
}

void Store::trim() const {
  using Time = fs::file_time_type;
  std::vector<std::tuple<Time, Time, std::uintmax_t, fs::path>> files;
  std::uintmax_t total = 0;
  std::error_code error;
  for (const fs::path& directory : directories()) {
    const Time used = fs::last_write_time(directory, error);
    for (const fs::path& file : childrenOf(directory)) {
      const Time written = fs::last_write_time(file, error);
      const std::uintmax_t bytes = fs::file_size(file, error);
      if (error) continue;
      if (!isTemporary(file)) {
        files.emplace_back(used, written, bytes, file);
        total += bytes;
      } else if (Time::clock::now() - written > std::chrono::hours(1)) {
        fs::remove(file, error); // Its writer was killed.
      }
    }
  }
  std::ranges::sort(files);
  for (const auto& [used, written, bytes, file] : files) {
    if (total <= capBytes_) break;
    fs::remove(file, error);
    removeIfEmpty(file.parent_path());
    total -= bytes;
  }
}

std::size_t Store::clear() const {
  std::size_t count = 0;
  for (const fs::path& directory : directories()) {
    for (const fs::path& file : childrenOf(directory))
      if (fs::remove(file) && !isTemporary(file) && directory.filename() != programsName) ++count;
    removeIfEmpty(directory);
  }
  return count;
}

} // namespace loopswap::store
