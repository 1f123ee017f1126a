#include "runtime/capture/capture.h"

#include "runtime/store/store.h"
#include "runtime/wire/serialize.h"

#include <unistd.h>

#include <algorithm>
#include <set>

namespace loopswap::store {
LOOPSWAP_DECLARE_FIELDS(Entry)
}

namespace loopswap::dispatch {
LOOPSWAP_DEFINE_FIELDS(Extent, begin, end)
}

namespace loopswap::capture {

using dispatch::Extent;

LOOPSWAP_DEFINE_FIELDS(Capture, entry, inputs, outputCount, floatEnvironment, extents, problem,
                       program, calls, totalNs, typicalNs, lastSeenNs, outerRegion, runNs)

double timeInAll(const std::vector<const Capture*>& captures) {
  std::set<std::string_view> regions;
  for (const Capture* capture : captures) regions.insert(capture->entry.key.region);
  double sum = 0;
  for (const Capture* capture : captures)
    if (capture->outerRegion.empty() || !regions.contains(capture->outerRegion))
      sum += capture->totalNs;
  return sum;
}

void writeCapture(const std::filesystem::path& file, const Capture& capture) {
  store::replaceFile(file, protocol::pack(nlohmann::json::to_msgpack(capture)));
}

Capture readCapture(const std::filesystem::path& file) {
  protocol::Bytes bytes = store::readFile(file);
  const std::optional<protocol::Bytes> payload = protocol::unpack(bytes);
  if (!payload) throw protocol::WireError("it is cut short");
  return protocol::fromMessagePack<Capture>(*payload);
}

std::uint64_t mostBytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 5; }

std::vector<Extent> pagesAround(std::vector<Extent> extents) {
  std::erase_if(extents, [](const Extent& extent) { return extent.empty(); });
  std::ranges::sort(extents, {}, &Extent::begin);
  std::vector<Extent> pages;
  for (const Extent& extent : extents) {
    const Extent whole = dispatch::wholePagesOf(extent);
    if (pages.empty() || whole.begin > pages.back().end)
      pages.push_back(whole);
    else
      pages.back().end = std::max(pages.back().end, whole.end);
  }
  return pages;
}

std::uint64_t totalBytes(const std::vector<Extent>& extents) {
  std::uint64_t bytes = 0;
  for (const Extent& extent : extents) bytes += extent.bytes();
  return bytes;
}

std::vector<Extent> rangesOf(const protocol::Guard& guard, const protocol::Word* frame) {
  std::vector<Extent> extents;
  dispatch::forEachRange(
      guard.ranges, frame, nullptr,
      [&](const auto& /*range*/, const Extent& extent) { extents.push_back(extent); });
  for (const protocol::RowRanges& rows : guard.rows)
    extents.push_back(dispatch::RowTable(rows, frame).cells);
  return extents;
}

std::vector<std::uint32_t> unboundedPointers(const store::Entry& entry) {
  const protocol::Guard& guard = entry.description.guard;
  const std::vector<protocol::InputRole>& roles = entry.request.roles;
  const auto baseOfTable = [](const protocol::RowRanges& rows) { return rows.table.base; };
  std::vector<std::uint32_t> pointers;
  for (std::uint32_t input = 0; input < roles.size() && !guard.coversAllAccesses; ++input)
    if (roles[input] == protocol::InputRole::Pointer &&
        std::ranges::count(guard.ranges, input, &protocol::ByteRange::base) == 0 &&
        std::ranges::count(guard.inspectedRanges, input, &protocol::ByteRange::base) == 0 &&
        std::ranges::count(guard.rows, input, baseOfTable) == 0)
      pointers.push_back(input);
  return pointers;
}

} // namespace loopswap::capture
