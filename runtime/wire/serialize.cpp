#include "runtime/wire/serialize.h"

namespace loopswap::protocol {

LOOPSWAP_DEFINE_FIELDS(InputTerm, input, factor)
LOOPSWAP_DEFINE_FIELDS(InputSum, constant, terms)
LOOPSWAP_DEFINE_FIELDS(ByteRange, base, begin, end, written, group)
LOOPSWAP_DEFINE_FIELDS(RowRanges, table, rowBegin, rowEnd, written)
LOOPSWAP_DEFINE_FIELDS(FixedDistance, pointer, origin, bytes)
LOOPSWAP_DEFINE_FIELDS(IndexColumn, base, offset, stride, bytes, isUnsigned, inLow, inHigh)
LOOPSWAP_DEFINE_FIELDS(Inspection, steps, columns, low, high, lowPerStep, highPerStep)
LOOPSWAP_DEFINE_FIELDS(Columns, group, base, pitch, begin, end)

// A stored entry is named by a hash of its guard, so a field that was added later is written only
// when it holds something.
#define LOOPSWAP_FIRST_GUARD_FIELDS                                                                \
  nonNegative, distances, ranges, rows, inspections, inspectedNonNegative, inspectedRanges,        \
      coversAllAccesses

void to_json(nlohmann::json& out, const Guard& value) {
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(LOOPSWAP_WRITE_FIELD, LOOPSWAP_FIRST_GUARD_FIELDS))
  if (!value.columns.empty()) LOOPSWAP_WRITE_FIELD(columns)
}

void from_json(const nlohmann::json& in, Guard& value) {
  NLOHMANN_JSON_EXPAND(
      NLOHMANN_JSON_PASTE(LOOPSWAP_READ_FIELD, LOOPSWAP_FIRST_GUARD_FIELDS, columns));
}

LOOPSWAP_DEFINE_FIELDS(ShapeOptions, fastMath, threads, stress, caches, kernel, sourceFile,
                       limitsTripCounts, originalHasVectors, correction)
LOOPSWAP_DEFINE_FIELDS(ShapeRequest, bitcode, roles, inputs, options)
LOOPSWAP_DEFINE_FIELDS(LevelMisses, level, misses)
LOOPSWAP_DEFINE_FIELDS(LineMisses, line, levels)
LOOPSWAP_DEFINE_FIELDS(HardwareMisses, level, warm, cold)
LOOPSWAP_DEFINE_FIELDS(Candidate, schedule, vectorWidth, loopOrder, predictedNs, predictedMisses,
                       predictedMissesByLine, isGuessed, correction, predictedOnHardware)
LOOPSWAP_DEFINE_FIELDS(Remark, line, text)
LOOPSWAP_DEFINE_FIELDS(DataRange, input, offset, bytes)
LOOPSWAP_DEFINE_FIELDS(DataCopy, input, offset, bytes)
LOOPSWAP_DEFINE_FIELDS(ShapeDescription, refusal, guard, stepCount, flops, original, originalLoops,
                       remarks, indexData, whyNotCopyable, scalarNs)
LOOPSWAP_DEFINE_FIELDS(Measurement, schedule, medianNs, misses, missesFromHardware,
                       levelsWithPrefetches, sampledShare, guessedShare, samplingErrors,
                       simulatedMisses)
LOOPSWAP_DEFINE_FIELDS(Verdict, schedule, level, finding, response)
LOOPSWAP_DEFINE_FIELDS(Refusal, schedule, reason, unknown)
LOOPSWAP_DEFINE_FIELDS(Proposal, candidates, verdicts, refusals, incomplete)
LOOPSWAP_DEFINE_FIELDS(CompiledVariant, candidate, object, scratchBytes, threadScratchBytes, loops)
LOOPSWAP_DEFINE_FIELDS(ArrayMisses, line, array, predicted, simulated)
LOOPSWAP_DEFINE_FIELDS(Simulation, misses, sampledShare, guessedShare, samplingErrors, byArray)
LOOPSWAP_DEFINE_FIELDS(Job, id, kind, shape, request, schedule, measurements, indexData, depth,
                       planningNs, originalNs)
LOOPSWAP_DEFINE_FIELDS(Reply, job, outcome, reason, processorNs, description, proposal, variant,
                       simulation, unknown)

namespace {

/// The library's MessagePack reader recurses, so nesting must be bounded.
class ShallowParser : public nlohmann::detail::json_sax_dom_parser<nlohmann::json> {
public:
  using json_sax_dom_parser::json_sax_dom_parser;
  // NOLINTBEGIN: these hide the library's methods, which it calls through a template.
  bool start_object(std::size_t size) {
    return descend() && json_sax_dom_parser::start_object(size);
  }
  bool start_array(std::size_t size) { return descend() && json_sax_dom_parser::start_array(size); }
  bool end_object() { return ascend() && json_sax_dom_parser::end_object(); }
  bool end_array() { return ascend() && json_sax_dom_parser::end_array(); }
  // NOLINTEND

private:
  bool descend() { return ++depth_ <= 32; }
  bool ascend() { return --depth_ >= 0; }
  int depth_ = 0;
};

} // namespace

nlohmann::json parseMessagePack(std::span<const std::uint8_t> payload) {
  nlohmann::json value;
  ShallowParser parser(value, false);
  if (!nlohmann::json::sax_parse(payload.data(), payload.data() + payload.size(), &parser,
                                 nlohmann::json::input_format_t::msgpack))
    throw WireError("it is not well-formed");
  return value;
}

Bytes encode(const Job& job) { return nlohmann::json::to_msgpack(job); }
Bytes encode(const Reply& reply) { return nlohmann::json::to_msgpack(reply); }
Job decodeJob(std::span<const std::uint8_t> payload) { return fromMessagePack<Job>(payload); }
Reply decodeReply(std::span<const std::uint8_t> payload) { return fromMessagePack<Reply>(payload); }

} // namespace loopswap::protocol
