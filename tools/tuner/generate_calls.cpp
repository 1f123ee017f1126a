#include "tools/tuner/generate_calls.h"

#include "runtime/engine/process/process_info.h"
#include "tools/tuner/region_code.h"
#include "tools/worker/imagine_call.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <xxhash.h>

#include <bit>
#include <cstring>
#include <random>

namespace loopswap::tuner {
namespace {

using capture::Capture;
using dispatch::Extent;
using protocol::InputRole;
using protocol::Word;
using Json = nlohmann::json;

/// An array's rows lie this far behind its table of pointers.
constexpr Word rowsOffset = Word{1} << 39;
constexpr Word rowPadding = 16;
/// Most calls are analysed far within their share of the time, so any one may take this long.
constexpr double leastAnalysisNs = 1e9;

std::size_t bytesOf(Element element) {
  constexpr std::array<std::size_t, 6> bytes{1, 2, 4, 8, 4, 8};
  return bytes.at(static_cast<std::size_t>(element));
}

/// The value is never 0, so that it can divide, and never so large or small that it would soon
/// overflow.
Word someValue(Element element, std::minstd_rand& random) {
  const double value = std::uniform_real_distribution(0.5, 1.5)(random);
  if (element == Element::Double) return std::bit_cast<Word>(value);
  if (element == Element::Float) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return 1 + random() % 15;
}

struct Row {
  Word cell;
  Word pointer;
  Extent bytes;
};

/// Makes up the places of a table's rows. They are padded, as separate allocations would be.
std::vector<Row> rowsOf(const protocol::RowRanges& rows, const Word* frame) {
  const dispatch::RowTable table(rows, frame);
  Word pointer = frame[table.base] + rowsOffset;
  const Word pitch = (table.rowAt(pointer).bytes() / rowPadding + 2) * rowPadding;
  std::vector<Row> all;
  for (Word cell = table.cells.begin; cell < table.cells.end; cell += sizeof(Word)) {
    all.push_back({cell, pointer, table.rowAt(pointer)});
    pointer += pitch;
  }
  return all;
}

protocol::Bytes generateData(const Capture& capture, const std::vector<Element>& elements) {
  protocol::Bytes data(capture::totalBytes(capture.extents));
  const auto at = [&](Word address) {
    std::uint8_t* start = data.data();
    auto extent = capture.extents.begin();
    for (; address >= extent->end; ++extent) start += extent->bytes();
    return start + (address - extent->begin);
  };
  std::minstd_rand random(1);
  const auto fill = [&](const Extent& extent, Element element) {
    if (extent.empty()) return;
    std::uint8_t* start = at(extent.begin);
    const std::size_t bytes = bytesOf(element);
    for (std::size_t done = 0; done + bytes <= extent.bytes(); done += bytes) {
      const Word value = someValue(element, random);
      std::memcpy(start + done, &value, bytes);
    }
  };
  const protocol::Guard& guard = capture.entry.description.guard;
  for (const protocol::ByteRange& range : guard.ranges)
    if (Extent extent; dispatch::locate(range, capture.inputs.data(), extent))
      fill(extent, elements[range.base]);
  for (const protocol::RowRanges& rows : guard.rows)
    for (const Row& row : rowsOf(rows, capture.inputs.data())) {
      std::memcpy(at(row.cell), &row.pointer, sizeof row.pointer);
      fill(row.bytes, elements[rows.table.base]);
    }
  return data;
}

store::Entry entryFor(const Json& region, protocol::ShapeRequest request) {
  const XXH128_hash_t hash = XXH3_128bits(request.bitcode.data(), request.bitcode.size());
  store::Entry entry{.key = {.region = store::hashText({.contentHash = {hash.low64, hash.high64}}),
                             .cpu = engine::describeCpu(),
                             .fastMath = request.options.fastMath,
                             .threads = request.options.threads},
                     .kernel = region.at("kernel"),
                     .file = region.at("file"),
                     .line = region.at("line")};
  for (std::uint32_t index = 0; index < request.inputs.size(); ++index) {
    const Json& input = region.at("inputs").at(index);
    if (input.at("role") == "bound") request.roles[index] = InputRole::Bound;
    if (request.roles[index] != InputRole::Size) continue;
    entry.key.inputs.push_back(index);
    entry.key.sizes.push_back(request.inputs[index]);
    entry.sizeNames.push_back(input.at("name"));
  }
  entry.request = std::move(request);
  return entry;
}

std::string obstacleTo(const Capture& capture) {
  const protocol::ShapeDescription& description = capture.entry.description;
  if (description.refusal) return description.refusal->text;
  if (!capture::unboundedPointers(capture.entry).empty() || !description.guard.inspections.empty())
    return "its subscripts or bounds come from arrays, which cannot be made up; tune a program "
           "that calls it";
  if (capture.extents.empty() && capture.outputCount == 0) return "nothing runs with these sizes";
  const std::uint64_t bytes = capture::totalBytes(capture.extents);
  if (bytes > capture::mostBytes())
    return fmt::format("there is no room for its {} MB of data", bytes >> 20);
  return {};
}

CapturedCall generateCall(const Json& region, protocol::ShapeRequest request,
                          BlockingWorkerClient& workerClient, const TimeLimit& limit) {
  Capture capture{.entry = entryFor(region, std::move(request)),
                  .outputCount = region.at("output_count")};
  store::Entry& entry = capture.entry;
  entry.compiler = workerClient.identity();
  workerClient.open(entry);
  entry.description = workerClient.describe(limit).value_or(protocol::ShapeDescription{
      .refusal = protocol::Remark{0, "analysing it took too long for the budget"}});

  const std::vector<Element> elements = elementsOf(entry.request.bitcode);
  std::minstd_rand random(2);
  capture.inputs = entry.request.inputs;
  for (std::size_t input = 0; input < capture.inputs.size(); ++input)
    if (entry.request.roles[input] == InputRole::Data)
      capture.inputs[input] = someValue(elements[input], random);

  std::vector<Extent> extents = capture::rangesOf(entry.description.guard, capture.inputs.data());
  if (capture::totalBytes(extents) <= capture::mostBytes())
    for (const protocol::RowRanges& rows : entry.description.guard.rows)
      for (const Row& row : rowsOf(rows, capture.inputs.data())) extents.push_back(row.bytes);
  capture.extents = capture::pagesAround(std::move(extents));
  capture.problem = obstacleTo(capture);
  return {capture, [capture, elements] { return generateData(capture, elements); }};
}

} // namespace

std::vector<CapturedCall> generateCalls(const Json& request, const engine::Config& config,
                                        BlockingWorkerClient& workerClient,
                                        const TimeLimit& limit) {
  std::vector<CapturedCall> calls;
  std::size_t begun = 0;
  for (const Json& sizes : request.at("sweep")) {
    const Json options{{"listing", request.at("listing")},
                       {"sizes", sizes},
                       {"fast", config.fastMath},
                       {"threads", config.threads},
                       {"caches", config.caches}};
    const Json listing = worker::readListing(options);
    for (const Json& region : listing.at("regions")) {
      std::string sizesText;
      const std::size_t left =
          (request.at("sweep").size() * listing.at("regions").size()) - begun++;
      const TimeLimit share(std::max(limit.leftNs() / static_cast<double>(left),
                                     std::min(limit.leftNs(), leastAnalysisNs)));
      CapturedCall call = generateCall(region, worker::imaginedCall(region, options, sizesText),
                                       workerClient, share);
      const auto isSame = [&](const CapturedCall& other) {
        return other.capture.entry.key == call.capture.entry.key;
      };
      if (std::ranges::none_of(calls, isSame)) calls.push_back(std::move(call));
    }
  }
  return calls;
}

} // namespace loopswap::tuner
