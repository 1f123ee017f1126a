#include "runtime/capture/copy_memory.h"

#include "runtime/guard/inspect_indices.h"
#include "runtime/support/descriptor.h"
#include "runtime/support/read_text.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cstring>
#include <sstream>

namespace loopswap::capture {
namespace {

using dispatch::Extent;
using protocol::Word;

constexpr std::uint64_t windowBefore = std::uint64_t{1} << 20;
constexpr std::uint64_t windowAfter = std::uint64_t{256} << 20;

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

void addRows(const protocol::RowRanges& rows, const Word* frame, std::vector<Extent>& extents) {
  // A row is a range like any other, once its pointer stands in the table's place.
  const protocol::ByteRange row{rows.table.base, rows.rowBegin, rows.rowEnd};
  Extent table;
  Extent fromTable;
  if (!dispatch::locate(rows.table, frame, table) || !dispatch::locate(row, frame, fromTable))
    return;
  for (std::uint64_t cell = table.begin; cell + sizeof(Word) <= table.end; cell += sizeof(Word)) {
    Word pointer = 0;
    std::memcpy(&pointer, reinterpret_cast<const void*>(cell), sizeof pointer);
    const Word shift = pointer - frame[row.base];
    if (pointer != 0) extents.push_back({fromTable.begin + shift, fromTable.end + shift});
  }
}

void addInspectedRanges(const protocol::Guard& guard, const Word* frame,
                        std::vector<Extent>& extents) {
  dispatch::Findings findings{};
  if (!dispatch::inspectIndices(guard, frame, findings)) return;
  for (const protocol::ByteRange& range : guard.inspectedRanges)
    if (Extent extent; dispatch::locate(range, frame, &findings, extent) && !extent.empty())
      extents.push_back(extent);
}

} // namespace

std::vector<Extent> pagesOfCall(const store::Entry& entry, const Word* frame) {
  const protocol::Guard& guard = entry.description.guard;
  std::vector<Extent> extents = rangesOf(guard, frame);
  for (const protocol::RowRanges& rows : guard.rows) addRows(rows, frame, extents);
  addInspectedRanges(guard, frame, extents);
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
      const std::uint64_t done = count > 0 ? count : pageBytes - address % pageBytes;
      address += done;
      offset += done;
    }
}

} // namespace loopswap::capture
