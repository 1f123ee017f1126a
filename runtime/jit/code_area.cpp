#include "runtime/jit/code_area.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#ifdef __x86_64__
#define RETURN_ADDRESS "rip"
#else
#define RETURN_ADDRESS "x30"
#endif

// 8,192 cells of 2,048 bytes, which take no room in the file. A placeholder covers only the last
// byte of its cell, and ends any walk of the stack.
asm(R"(
  .pushsection .bss.loopswap_variants, "aw", %nobits
  .balign 4096
  .globl loopswap_variants
  .hidden loopswap_variants
loopswap_variants:
  .rept 8192
  .skip 2047
  .cfi_startproc simple
  .cfi_undefined )" RETURN_ADDRESS R"(
  .skip 1
  .cfi_endproc
  .endr
  .size loopswap_variants, . - loopswap_variants
  .popsection
)");

namespace loopswap::jit {

constexpr std::size_t cellBytes = 2048;
constexpr std::size_t cellCount = 8192;
[[gnu::visibility("hidden")]] extern std::array<std::byte, cellCount * cellBytes>
    area asm("loopswap_variants");

namespace {

using TableEntry = PublishedFrames::TableEntry;

struct FrameHeader {
  std::array<std::uint8_t, 4> versionAndEncodings;
  std::int32_t frames;
  std::uint32_t entryCount;
};
/// The only form that linkers write, and that unwinders search by bisection.
constexpr std::array<std::uint8_t, 4> searchableForm{1, 0x1b, 0x03, 0x3b};

struct FrameTable {
  std::uintptr_t header = 0;
  /// One for each cell, and writable. Empty if the table cannot be used.
  std::span<TableEntry> cells;
};

std::atomic<bool> acquired = false;

std::uintptr_t areaStart() { return reinterpret_cast<std::uintptr_t>(area.data()); }
std::uintptr_t pageBytes() { return sysconf(_SC_PAGESIZE); }

int findOwnHeader(dl_phdr_info* object, std::size_t /*size*/, void* header) {
  std::uintptr_t found = 0;
  bool isOurs = false;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) found = start;
    isOurs |= segment.p_type == PT_LOAD && areaStart() - start < segment.p_memsz;
  }
  if (isOurs) *static_cast<std::uintptr_t*>(header) = found;
  return isOurs ? 1 : 0;
}

FrameTable openTable() {
  std::uintptr_t address = 0;
  dl_iterate_phdr(findOwnHeader, &address);
  auto* header = reinterpret_cast<FrameHeader*>(address);
  if (!header || header->versionAndEncodings != searchableForm || header->entryCount < cellCount)
    return {};
  // The area lies above all the library's code, so its entries are the last.
  const std::span cells =
      std::span(reinterpret_cast<TableEntry*>(header + 1), header->entryCount).last(cellCount);
  if (address + cells.front().code != areaStart() + cellBytes - 1) return {};
  const auto start = reinterpret_cast<std::uintptr_t>(cells.data());
  const std::uintptr_t skipped = start % pageBytes();
  if (mprotect(reinterpret_cast<void*>(start - skipped), skipped + cells.size_bytes(),
               PROT_READ | PROT_WRITE) != 0)
    return {};
  return {address, cells};
}

} // namespace

std::span<std::byte> acquireCodeArea() {
  if (acquired.exchange(true)) return {};
  const std::span rest = std::span(area).subspan(-areaStart() % pageBytes());
  return rest.first(rest.size() / pageBytes() * pageBytes());
}

void releaseCodeArea() { acquired = false; }

PublishedFrames::PublishedFrames(std::uintptr_t begin, std::uintptr_t end,
                                 std::vector<FunctionFrame> frames) {
  static const FrameTable table = openTable();
  if (table.cells.empty() || frames.empty() || begin < areaStart() ||
      end > areaStart() + area.size())
    return;
  const std::span entries =
      table.cells.subspan((begin - areaStart()) / cellBytes, (end - begin) / cellBytes);
  placeholders_.assign(entries.begin(), entries.end());
  entries_ = entries;
  std::ranges::sort(frames);
  // A placeholder that was left in the middle of a function would hide the rest of it.
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const FunctionFrame& frame = frames[std::min(index, frames.size() - 1)];
    entries_[index] = {static_cast<std::int32_t>(frame.code - table.header),
                       static_cast<std::int32_t>(frame.fde - table.header)};
  }
}

PublishedFrames::~PublishedFrames() { std::ranges::copy(placeholders_, entries_.begin()); }

} // namespace loopswap::jit
