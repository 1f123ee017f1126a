// The input is a payload. Packing it here keeps the checksum from turning every mutation away.
#include "runtime/guard/check_guard.h"
#include "runtime/store/entry.h"
#include "tests/fuzz/parsers.h"

#include <array>

namespace loopswap::fuzz {
namespace {

using namespace protocol;

ShapeDescription sampleDescription() {
  const ByteRange range{.base = 1, .begin = {-8}, .end = {0, {{0, 8}}}, .written = true};
  return {.refusal = Remark{3, "why"},
          .guard = {.nonNegative = {{5, {{0, -1}}}},
                    .distances = {{2, 1, 16}},
                    .ranges = {range},
                    .rows = {{range, {0}, {64}}}},
          .stepCount = 4,
          .original = {"original", 1, "i j", 2.5, {{"L1", 7}}, {{12, {{"L2", 1}}}}},
          .remarks = {{4, "remark"}}};
}

CompiledVariant sampleVariant() { return {{"jam(i,2)", 4}, {1, 2, 3}, 64, 32, "for i"}; }
Measurement sampleMeasurement() { return {"jam(i,2)", 9.5, {{"L1", 3}}, true}; }

/// The dispatcher runs any guard that fits the frame.
void useGuard(const Guard& guard) {
  constexpr std::array<Word, 3> frame{5, 4096, 4112};
  if (!dispatch::fitsFrame(guard, frame.size())) return;
  dispatch::checkGuard(guard, frame.data());
  require(dispatch::dispatchCostNs(guard, frame.data(), frame.size()) >= 0, "a guard has a cost");
}

template <void (*Read)(const Bytes&)> void unlessRefused(std::string_view input) {
  try {
    Read({input.begin(), input.end()});
  } catch (const WireError& error) {
    require(*error.what() != '\0', "a refusal has a reason");
  }
}

void readPackets(const Bytes& input) {
  Bytes stream = pack(input);
  require(unpack(stream) == input && stream.empty(), "a packet reads back");
  stream = input;
  while (unpack(stream)) require(stream.size() < input.size(), "a packet is taken off the stream");
}

void readJob(const Bytes& payload) {
  const Bytes written = encode(decodeJob(payload));
  require(encode(decodeJob(written)) == written, "a job reads back");
}

void readReply(const Bytes& payload) {
  const Reply reply = decodeReply(payload);
  if (reply.description) useGuard(reply.description->guard);
}

void readEntries(const Bytes& payload) {
  const std::vector<store::Entry> entries = store::decodeEntries(pack(payload));
  std::vector<store::Entry> pooled = entries;
  store::poolEntries(pooled, store::decodeEntries(store::encodeEntries(entries)));
  require(pooled.size() == entries.size(), "an entry keeps its name when it is written again");
  for (const store::Entry& entry : entries) useGuard(entry.description.guard);
}

Bytes sampleJob() {
  const ShapeRequest request{.bitcode = {1, 2},
                             .roles = {InputRole::Size},
                             .inputs = {7},
                             .options = {.caches = "L1=32K"}};
  return encode(Job{1, JobKind::Compile, 2, request, "jam(i,2)", {sampleMeasurement()}});
}

Bytes sampleReply() {
  return encode(Reply{.job = 1,
                      .description = sampleDescription(),
                      .proposal = Proposal{{{"jam(i,2)"}}, {{"jam(i,2)", "L1", "a", "b"}}},
                      .variant = sampleVariant(),
                      .simulation = Simulation{{{"L1", 3}}, 0.5}});
}

Bytes sampleEntries() {
  Bytes packet = store::encodeEntries({{.key = {std::string(32, 'a'), "cpu", false, 1, {0}, {5}},
                                        .sizeNames = {"n"},
                                        .description = sampleDescription(),
                                        .winner = sampleVariant(),
                                        .measurements = {sampleMeasurement()},
                                        .ranks = {0, 1}}});
  return *unpack(packet);
}

} // namespace

std::vector<Parser> binaryParsers() {
  return {{"packet", unlessRefused<readPackets>, [] { return pack(sampleJob()); }},
          {"job", unlessRefused<readJob>, sampleJob},
          {"reply", unlessRefused<readReply>, sampleReply},
          {"entry", unlessRefused<readEntries>, sampleEntries}};
}

} // namespace loopswap::fuzz
