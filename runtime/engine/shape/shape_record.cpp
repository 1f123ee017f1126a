#include "runtime/engine/shape/shape_record.h"

#include "runtime/engine/process/copy_data.h"
#include "runtime/engine/process/mapped_twice.h"
#include "runtime/guard/check_guard.h"
#include "runtime/support/read_text.h"
#include "runtime/wire/unpack_bitcode.h"

#include <algorithm>

namespace loopswap::engine {
namespace {

/// How many bytes the guard's ranges cover together.
std::uint64_t coveredBytes(const protocol::Guard& guard, const dispatch::Word* inputs) {
  std::vector<dispatch::Extent> extents;
  for (const protocol::ByteRange& range : guard.ranges)
    if (dispatch::Extent extent; dispatch::locate(range, inputs, extent)) extents.push_back(extent);
  std::ranges::sort(extents, {}, &dispatch::Extent::begin);
  std::uint64_t bytes = 0;
  std::uint64_t covered = 0;
  for (const auto& [begin, end] : extents) {
    bytes += std::max(end, covered) - std::max(begin, covered);
    covered = std::max(covered, end);
  }
  return bytes;
}

} // namespace

store::Key keyOf(const Context& context, const dispatch::Shape& shape) {
  const dispatch::Sizes& sizes = *shape.sizes;
  return {.region = store::hashText(shape.region->descriptor),
          .cpu = context.node.cpu,
          .fastMath = shape.region->fastMath,
          .threads = context.config.threads,
          .inputs = {sizes.inputs.begin(), sizes.inputs.end()},
          .sizes = {sizes.values, sizes.values + sizes.inputs.size()}};
}

ShapeRecord::ShapeRecord(Context& context, dispatch::Shape& shape, trace::ShapeId id,
                         const dispatch::Event& call)
    : context_(context), shape_(shape), id_(id),
      inputs_(call.inputs, call.inputs + shape.region->descriptor.inputCount),
      liveInputs_(call.inputs), work_(call.sample.work), start_(call.sample.start),
      correction_(context.correction.factorFor(store::hashText(shape.region->descriptor))) {
  if (const std::uint64_t calls = shape.calls; calls > 0)
    shape.typicalNs = shape.watchedNs / static_cast<Nanoseconds>(calls);
  shape.advanceTo(dispatch::ShapeState::Tracked);
  shape.nextSampleCall = 0;
  writeToTrace();
}

std::string ShapeRecord::place() const {
  return std::string(region().file) + ":" + std::to_string(region().line) + ": " + region().kernel;
}

bool ShapeRecord::passes(const protocol::Guard& guard) const {
  return dispatch::fitsFrame(guard, region().inputCount) &&
         dispatch::checkGuard(guard, inputs_.data());
}

void ShapeRecord::useStoredCall(const protocol::ShapeRequest& stored) {
  inputs_ = stored.inputs;
  correction_ = stored.options.correction;
  limitsTripCounts_ = stored.options.limitsTripCounts;
}

void ShapeRecord::refuseIfUnsafe(protocol::ShapeDescription& description, bool checksMappings) {
  if (!dispatch::fitsFrame(description.guard, region().inputCount))
    description = {.refusal = protocol::Remark{.text = "its guard names an input that it lacks"}};
  std::vector<std::uint64_t> pointers;
  for (std::uint32_t input = 0; input < region().inputCount; ++input)
    if (region().inputRoles[input] == protocol::InputRole::Pointer)
      pointers.push_back(liveInputs_[input]);
  if (checksMappings && isMappedTwice(readText("/proc/self/maps"), pointers))
    description.refusal = {.text = "one of its arrays is in a file that is mapped twice, so its "
                                   "addresses do not show which arrays overlap"};

  if (context_.config.mode != Mode::Verify) return;
  if ((region().flags & protocol::OmitsDeadStores) != 0 && description.whyNotCopyable.empty())
    description.whyNotCopyable = "the original leaves out its stores to a static work array";
  if (description.whyNotCopyable.empty()) return;
  description.refusal = {.text =
                             "verify mode cannot run it on copies: " + description.whyNotCopyable};
  context_.warn("copy " + place(), place() + ": " + description.refusal->text, id_);
}

void ShapeRecord::describe(protocol::ShapeDescription description, bool checksMappings) {
  refuseIfUnsafe(description, checksMappings);
  description.original.schedule = protocol::originalSchedule;
  description_ = std::move(description);
  contract_ = {description_->guard, description_->stepCount};
  // A refusal's guard may be of no use in telling calls apart.
  if (description_->refusal && !dispatch::checkGuard(contract_.guard, inputs_.data()))
    contract_.guard = {};
  estimatedDispatchNs_ = dispatch::dispatchCostNs(contract_.guard, inputs_.data(), inputs_.size());
  shape_.contract = &contract_;
  writeToTrace();
}

protocol::CompiledVariant ShapeRecord::original() const {
  if (!description_) return {.candidate = {.schedule = protocol::originalSchedule}};
  return {.candidate = description_->original, .loops = description_->originalLoops};
}

// Only a measurement shows which loops the user's compiler really put in vectors, and how well.
double ShapeRecord::comparableOriginalNs() const {
  const double estimatedNs = description_->original.predictedNs;
  return std::clamp(static_cast<double>(shape_.typicalNs), estimatedNs,
                    std::max(estimatedNs, description_->scalarNs));
}

protocol::ShapeRequest ShapeRecord::request() const {
  const store::Key key = this->key();
  if (bitcode_.empty()) bitcode_ = protocol::unpackBitcode(region(), shape_.region->bitcode);
  protocol::ShapeRequest request{
      .bitcode = bitcode_,
      .roles = {region().inputRoles, region().inputRoles + region().inputCount},
      .inputs = inputs_,
      .options = {key.fastMath, key.threads, stressed_, context_.config.caches}};
  request.options.correction = correction_;
  request.options.limitsTripCounts = limitsTripCounts_;
  request.options.originalHasVectors = (region().flags & protocol::OriginalIsScalar) == 0;
  if (context_.config.symbols != jit::Symbols::Off) {
    request.options.kernel = region().kernel;
    request.options.sourceFile = region().file;
  }
  // Only the sizes that this shape folds are constants for the worker.
  std::ranges::replace(request.roles, protocol::InputRole::Size, protocol::InputRole::Bound);
  for (const std::uint32_t input : key.inputs) request.roles[input] = protocol::InputRole::Size;
  return request;
}

std::vector<protocol::DataCopy> ShapeRecord::copyIndexData() const {
  return copyData(description_->indexData, {liveInputs_, inputs_.size()});
}

void ShapeRecord::writeToTrace() {
  if (!context_.trace.isOpen()) return;
  trace::ShapeFacts facts{.bytes = coveredBytes(contract_.guard, inputs_.data())};
  for (std::uint32_t input = 0; input < region().inputCount; ++input) {
    const protocol::InputRole role = region().inputRoles[input];
    const char* name = region().inputNames[input];
    if (std::ranges::count(shape_.sizes->inputs, input) > 0)
      facts.sizes.emplace_back(name, static_cast<std::int64_t>(inputs_[input]));
    else if (role == protocol::InputRole::Size || role == protocol::InputRole::Bound)
      facts.symbolic.emplace_back(name);
  }
  context_.trace.shape(id_, facts, description_.value_or(protocol::ShapeDescription{}));
  context_.trace.variant(id_, 0, original(), "original", 0);
}

} // namespace loopswap::engine
