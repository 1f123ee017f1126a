#include "runtime/capture/copy_memory.h"

#include "runtime/support/descriptor.h"
#include "runtime/support/read_text.h"

#include <sys/syscall.h>

#include <algorithm>
#include <sstream>

namespace loopswap::capture {
namespace {

using dispatch::Extent;
using dispatch::snapshotPageBytes;
using protocol::Word;

/// This much is saved around a pointer of unknown reach. Most arrays start at or near their
/// pointer.
constexpr std::uint64_t windowBefore = std::uint64_t{1} << 20;
constexpr std::uint64_t windowAfter = std::uint64_t{256} << 20;

/// The window ends where the pointer's mapping does.
Extent windowAround(Word pointer) {
  std::istringstream maps(readText("/proc/self/maps"));
  for (std::string line; std::getline(maps, line);) {
    char* dash = nullptr;
    const std::uint64_t begin = std::strtoull(line.c_str(), &dash, 16);
    const std::uint64_t end = std::strtoull(dash + 1, nullptr, 16);
    if (pointer >= begin && pointer < end)
      return {pointer - std::min(pointer - begin, windowBefore),
              pointer + std::min(end - pointer, windowAfter)};
  }
  return {};
}

} // namespace

std::vector<Extent> pagesOfCall(const store::Entry& entry, const Word* frame) {
  const protocol::Guard& guard = entry.description.guard;
  std::vector<Extent> extents;
  dispatch::forEachRange(guard, frame, [&](const auto& /*range*/, const Extent& extent) {
    extents.push_back(extent);
  });
  for (const protocol::RowRanges& rows : guard.rows) {
    const dispatch::RowTable table(rows, frame);
    extents.push_back(table.cells);
    table.forEachPointer([&](Word pointer) { extents.push_back(table.rowAt(pointer)); });
  }
  for (const std::uint32_t input : unboundedPointers(entry))
    extents.push_back(windowAround(frame[input]));
  return pagesAround(std::move(extents));
}

void copyPages(const std::vector<Extent>& pages, const std::filesystem::path& path) {
  const auto fail = [&] { throw std::system_error(errno, std::generic_category(), path.string()); };
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file || ftruncate(file.get(), static_cast<off_t>(totalBytes(pages))) != 0) fail();
  std::uint64_t offset = 0;
  for (const Extent& extent : pages)
    for (std::uint64_t address = extent.begin; address < extent.end;) {
      // The kernel does the reading, so a hole is an error and not a fault. A sanitizer would
      // object to the library's wrapper reading between allocations.
      const long count = syscall(SYS_pwrite64, file.get(), address, extent.end - address, offset);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0 && errno != EFAULT) fail();
      const std::uint64_t done =
          count > 0 ? count : snapshotPageBytes - address % snapshotPageBytes;
      address += done;
      offset += done;
    }
}

} // namespace loopswap::capture
