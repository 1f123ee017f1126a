#include "runtime/engine/copy_data.h"
#include "runtime/engine/mapped_twice.h"
#include "runtime/engine/session.h"
#include "runtime/guard/check_guard.h"
#include "runtime/support/read_text.h"

#include <algorithm>

namespace loopswap::engine {
namespace {

using protocol::JobKind;
using protocol::Outcome;

constexpr std::size_t compileAhead = 2;
/// Simulation goes ahead of compiling while it has had less than this share of the worker.
constexpr double simulationShare = 0.15;

/// What a simulation is taken to cost until one has been timed.
constexpr double firstSimulationNs = 200e6;

/// A first call waits for a variant only if that is predicted to save more than this.
constexpr double compileNs = 30e6;
constexpr double waitedSpeedup = 1.15;
/// Of the original's predicted time, which can be too long by twice and more.
constexpr double waitedShare = 0.4;

/// A variant often runs this much faster than predicted.
constexpr double predictionMargin = 2;

constexpr VariantId firstShapeStressVariants = 16;
constexpr VariantId laterShapeStressVariants = 3;

} // namespace

std::optional<Task> Session::nextTask() const {
  if (phase_ == Phase::Closed) return std::nullopt;
  if (context_.closing) return closingTask();
  if (dormant()) return std::nullopt;
  const bool urgent = holdingCaller_;
  const bool mayAnalyse = urgent || purpose_ != Purpose::Search || promising_ ||
                          (!context_.paused && affordsAnalysis());
  if (!description_)
    return pendingJobs_ == 0 && mayAnalyse ? std::optional(Task{.urgent = urgent}) : std::nullopt;
  if (context_.config.mode == Mode::Verify && !referenceAsked_ && variants_.size() > 1)
    return Task{JobKind::Compile, urgent, protocol::originalSchedule, 0, true};
  if (purpose_ == Purpose::Chosen) {
    if (chosenSchedule_.empty()) return std::nullopt;
    return Task{JobKind::Compile, urgent, chosenSchedule_, 0, false, true};
  }
  if (urgent) {
    if (pendingJobs_ > 0) return std::nullopt;
    if (search_.hasNext()) return Task{JobKind::Compile, true};
    return search_.wantsProposal() ? std::optional(Task{JobKind::Propose, true}) : std::nullopt;
  }
  if (purpose_ == Purpose::Stress || context_.paused) return std::nullopt;
  if (preparesNextRun() && (settled() || shape_.calls < 2) && shape_.stepsPerPiece == 0)
    return allowanceNs() > 0 ? lingeringTask() : std::nullopt;
  // One variant is enough for a call that may be the only one, unless it can change in mid-call.
  if (shape_.calls < 2 && variants_.size() > 1 && shape_.stepsPerPiece == 0) return std::nullopt;
  if (!longCallAffordsTrials()) return std::nullopt;
  if (allowanceNs() > 0) return nextSearchTask();
  // The first proposal is the part of the analysis that tells whether the shape is promising.
  if (!everProposed_ && !settled() && mayAnalyse && search_.wantsProposal())
    return Task{JobKind::Propose};
  return std::nullopt;
}

bool Session::affordsAnalysis() const {
  return context_.budget.affordsAnalysis(context_.runNs(), takenNs() / concurrency());
}

bool Session::mayGoOnWithJob() const {
  return context_.config.mode != Mode::Adapt || affordsAnalysis() ||
         context_.budget.allowanceNs(context_.runNs(), promising_) > 0;
}

double Session::allowanceNs() const {
  // The model may be wrong, so even a shape without hope gets one variant.
  const bool hopeless = everProposed_ && !hopeful_ && !promising_ && variants_.size() > 1 &&
                        tournament_.incumbent() == 0;
  return hopeless ? context_.budget.spareNs(context_.runNs())
                  : context_.budget.allowanceNs(context_.runNs(), promising_);
}

std::optional<Task> Session::closingTask() const {
  if (lingering_) return lingeringTask();
  if (!context_.trace.isOpen()) return std::nullopt;
  if (untouched() && !describeFailed_ && mattersToRun()) return Task{JobKind::Describe};
  if (auto task = simulationTask()) return task;
  if (wantsLastVerdicts_ && pendingJobs_ == 0) return Task{JobKind::Propose};
  return std::nullopt;
}

std::optional<Task> Session::nextSearchTask() const {
  const bool affordsSimulation = allowanceNs() > lastSimulationNs_.value_or(firstSimulationNs);
  std::optional<Task> simulation =
      workerUsed_ && affordsSimulation && shape_.calls >= 2 ? simulationTask() : std::nullopt;
  if (settled()) return simulation;
  const std::size_t waiting =
      tournament_.countOf(tune::Standing::Fresh) + unverified_.size() + pendingCompiles_;
  const bool mayCompile = search_.hasNext() && waiting < compileAhead && !context_.code.full();
  if (mayCompile && search_.nextIsSuggested()) return Task{JobKind::Compile};
  if (simulation && variants_.size() > 3 && simulationNs_ < simulationShare * totals_.workerNs)
    return simulation;
  if (search_.wantsProposal()) return Task{JobKind::Propose};
  return mayCompile ? Task{JobKind::Compile} : simulation;
}

std::optional<Task> Session::simulationTask() const {
  if (!description_ || !context_.config.simulates) return std::nullopt;
  const bool counted = std::ranges::any_of(context_.machine.counterLevels,
                                           [](const std::string& level) { return !level.empty(); });
  const std::optional<VariantId> id = counted ? std::nullopt : variants_.nextToSimulate();
  if (!id) return std::nullopt;
  return Task{.kind = JobKind::Simulate, .schedule = variants_[*id].schedule(), .variant = *id};
}

protocol::ShapeRequest Session::request() const {
  const protocol::RegionDescriptor& region = shape_.region->descriptor;
  const std::uint8_t* bitcode = shape_.region->bitcode;
  const store::Key key = keyOf(context_, shape_);
  protocol::ShapeRequest request{
      .bitcode = {bitcode, bitcode + region.bitcodeSize},
      .roles = {region.inputRoles, region.inputRoles + region.inputCount},
      .inputs = inputs_,
      .options = {key.fastMath, key.threads, purpose_ == Purpose::Stress, context_.config.caches}};
  if (context_.config.symbols != jit::Symbols::Off) {
    request.options.kernel = region.kernel;
    request.options.sourceFile = region.file;
  }
  std::ranges::replace(request.roles, protocol::InputRole::Size, protocol::InputRole::Bound);
  for (const std::uint32_t input : key.inputs) request.roles[input] = protocol::InputRole::Size;
  return request;
}

void Session::submit(Task& task, std::uint64_t job) {
  protocol::Job message{.id = job, .kind = task.kind, .shape = workerShape()};
  if (task.kind == JobKind::Propose) {
    search_.proposalAsked();
    wantsLastVerdicts_ = false;
    if (everProposed_ || !inherited_.empty()) message.measurements = measurements();
  } else if (task.kind == JobKind::Simulate) {
    variants_[task.variant].simulationAsked = true;
    message.indexData = copyData(description_->indexData, {liveInputs_, inputs_.size()});
  } else if (task.kind == JobKind::Compile) {
    if (task.isReference)
      referenceAsked_ = true;
    else if (task.isChosen)
      chosenSchedule_.clear();
    else
      task.schedule = search_.takeNext();
    ++pendingCompiles_;
  }
  ++pendingJobs_;
  workerUsed_ = true;
  task.start = context_.host.now();
  message.schedule = task.schedule;
  context_.compiler.submit(std::move(message), request());
}

void Session::handle(const Task& task, protocol::Reply reply) {
  --pendingJobs_;
  workerFailed_ |= reply.outcome == Outcome::Failed;
  lingering_ &= !workerFailed_;
  const std::string breakdown = context_.compiler.breakdown();
  if (reply.outcome == Outcome::Failed && task.kind != JobKind::Compile && breakdown.empty())
    context_.trace.note("warning", reply.reason.text, id_);
  if (holdingCaller_ && shape_.gate == 0) holdingCaller_ = false;

  switch (task.kind) {
  case JobKind::Describe:
    // Only the worker can read the geometry. It refuses a region in the description instead.
    if (std::string& caches = context_.config.caches;
        reply.outcome == Outcome::Refused && !caches.empty())
      context_.warn("caches", "ignoring LOOPSWAP_CACHES=" + std::exchange(caches, {}) + ": " +
                                  reply.reason.text);
    // The cause may also have been another shape's job that ended the worker.
    if (!reply.description && breakdown.empty() && !std::exchange(describeFailed_, true)) {
      context_.compiler.forget(workerShape());
      break;
    }
    if (reply.outcome == Outcome::Failed && breakdown.empty())
      context_.warn("worker", place() + " runs its original code: " + reply.reason.text, id_);
    if (!reply.description) reply.description = protocol::ShapeDescription{.refusal = reply.reason};
    describe(std::move(*reply.description));
    limitWait();
    break;
  case JobKind::Propose: takeProposal(reply.proposal.value_or(protocol::Proposal{})); break;
  case JobKind::Compile: takeVariant(task, std::move(reply)); break;
  case JobKind::Simulate:
    simulationNs_ += reply.processorNs;
    lastSimulationNs_ = reply.processorNs;
    variants_[task.variant].simulation = reply.simulation;
    wantsLastVerdicts_ |= reply.simulation && purpose_ == Purpose::Search;
    context_.trace.result(id_, variants_.result(task.variant));
    break;
  case JobKind::Forget: break;
  }
  if (!breakdown.empty()) {
    context_.warn("worker", breakdown + "; nothing more will be compiled");
    if (holdingCaller_) releaseCaller();
  }
}

std::string Session::place() const {
  const protocol::RegionDescriptor& region = shape_.region->descriptor;
  return std::string(region.file) + ":" + std::to_string(region.line) + ": " + region.kernel;
}

void Session::refuseIfUnsafe(protocol::ShapeDescription& description) {
  const protocol::RegionDescriptor& region = shape_.region->descriptor;
  if (!dispatch::fitsFrame(description.guard, region.inputCount))
    description = {.refusal = protocol::Remark{.text = "its guard names an input that it lacks"}};
  std::vector<std::uint64_t> pointers;
  for (std::uint32_t input = 0; input < region.inputCount; ++input)
    if (region.inputRoles[input] == protocol::InputRole::Pointer)
      pointers.push_back(liveInputs_[input]);
  // A stored winner is not held up by this: it comes from a run that passed.
  if (workerUsed_ && isMappedTwice(readText("/proc/self/maps"), pointers))
    description.refusal = {.text = "one of its arrays is in a file that is mapped twice, so its "
                                   "addresses do not show which arrays overlap"};
  if ((region.flags & protocol::OmitsDeadStores) != 0 && description.whyNotCopyable.empty() &&
      context_.config.mode == Mode::Verify)
    description.whyNotCopyable = "the original leaves out its stores to a static work array";
  if (context_.config.mode == Mode::Verify && !description.whyNotCopyable.empty()) {
    description.refusal = {.text = "verify mode cannot run it on copies: " +
                                   description.whyNotCopyable};
    context_.warn("copy " + place(), place() + ": " + description.refusal->text, id_);
  }
}

// The caller came with the patience for the shortest time that its call could take.
void Session::limitWait() {
  Nanoseconds until = shape_.gate;
  if (!holdingCaller_ || purpose_ != Purpose::Search || until == 0 || !description_) return;
  const auto patience = static_cast<Nanoseconds>(
      std::min<double>(waitedShare * description_->original.predictedNs, dispatch::longestWait));
  shape_.gate.compare_exchange_strong(until, std::max(until, started_ + patience));
}

void Session::describe(protocol::ShapeDescription description) {
  refuseIfUnsafe(description);
  description.original.schedule = protocol::originalSchedule;
  description_ = std::move(description);
  variants_[0].compiled = {.candidate = description_->original,
                           .loops = description_->originalLoops};
  contract_ = {description_->guard, description_->stepCount};
  // A refusal's guard may be of no use in telling calls apart.
  if (description_->refusal && !dispatch::checkGuard(contract_.guard, inputs_.data()))
    contract_.guard = {};
  estimatedDispatchNs_ = dispatch::dispatchCostNs(contract_.guard, inputs_.data(), inputs_.size());
  shape_.contract = &contract_;
  traceShape();
  dump(0);

  if (!description_->refusal) return;
  const std::string& reason = description_->refusal->text;
  if (chosenOrigin_ == "pinned")
    context_.warn(place(), place() + " cannot take its pinned schedule: " + reason, id_);
  enterPhase(Phase::Closed, reason);
}

void Session::suggest(const std::string& schedule, bool proven) {
  search_.suggest(schedule);
  if (!proven || schedule == protocol::originalSchedule) return;
  promising_ = true;
  provenSchedule_ = schedule;
}

void Session::takeProposal(protocol::Proposal proposal) {
  for (const protocol::Verdict& verdict : proposal.verdicts)
    context_.trace.verdict(id_, variants_.find(verdict.schedule), verdict);
  std::vector<protocol::Candidate>& candidates = proposal.candidates;
  if (purpose_ == Purpose::Stress && !candidates.empty()) {
    // Shapes that are called only once or twice should not all get the same schedules. Every other
    // one still starts with the planner's first, which is what a real run starts with.
    const auto rest = std::span(candidates).subspan(candidates.size() > 1 ? id_.shape % 2 : 0);
    const std::size_t first = std::size_t{id_.shape} * laterShapeStressVariants % rest.size();
    std::ranges::rotate(rest, rest.begin() + static_cast<std::ptrdiff_t>(first));
  }
  search_.proposed(candidates);
  dropUnaffordableCandidates();
  if (!std::exchange(everProposed_, true) && !settled())
    enterPhase(Phase::Searching, std::to_string(candidates.size()) + " candidates");
  if (candidates.empty() || purpose_ != Purpose::Search) return;

  const double predictedNs = description_->original.predictedNs;
  const double bestNs = candidates.front().predictedNs;
  promising_ |= bestNs > 0 && predictedNs >= tune::Budget::promisingSpeedup * bestNs;
  hopeful_ |= predictedNs >= tune::Budget::hopefulSpeedup * bestNs;
  relay_.history.promising |= promising_;
  if (holdingCaller_ && (predictedNs - bestNs < compileNs || predictedNs < waitedSpeedup * bestNs))
    releaseCaller();
}

// A call cannot be cut short, so one trial of a poor variant could lose far more than the budget.
void Session::dropUnaffordableCandidates() {
  const auto callNs = static_cast<double>(shape_.typicalNs);
  if (purpose_ != Purpose::Search || context_.config.mode != Mode::Adapt || callNs == 0) return;
  // The model's error on the incumbent holds for the others too, unless it comes from vectors in
  // the original, which the model may not know of.
  const VariantId incumbent = tournament_.incumbent();
  const bool comparable =
      incumbent != 0 || (shape_.region->descriptor.flags & protocol::OriginalIsScalar) != 0;
  const double error =
      comparable ? variants_[incumbent].compiled.candidate.predictedNs / callNs : 1;
  const double affordedNs = context_.budget.trialNs(context_.runNs());
  search_.dropSlowerThan(std::max(1.0, error) * (predictionMargin * callNs + affordedNs));
}

void Session::takeVariant(const Task& task, protocol::Reply reply) {
  --pendingCompiles_;
  if (task.schedule == provenSchedule_) provenSchedule_.clear();
  trace::Compilation compilation{.start = task.start,
                                 .schedule = task.schedule,
                                 .outcome =
                                     reply.outcome == Outcome::Refused ? "refused" : "failed",
                                 .reason = reply.reason};
  bool isNew = false;
  try {
    if (reply.variant && task.isReference) {
      shape_.reference = variants_.load(*reply.variant, 0).first;
      shape_.unverified = unverified_.empty() ? nullptr : variants_[unverified_.front()].variant;
      if (holdingCaller_) releaseCaller();
      return;
    }
    if (reply.variant) {
      // The planner knows its proposals by their text.
      if (!task.isChosen) reply.variant->candidate.schedule = task.schedule;
      std::tie(compilation.variant, isNew) =
          variants_.add(std::move(*reply.variant), task.isChosen ? chosenOrigin_ : "search");
      compilation.outcome = isNew ? "linked" : "merged";
    }
  } catch (const std::runtime_error& error) {
    compilation.reason.text = std::string("cannot link it: ") + error.what();
  }
  context_.trace.compile(id_, compilation);

  if (!isNew && purpose_ == Purpose::Search) search_.noteDropped();
  if (compilation.variant) {
    useVariant(task, *compilation.variant, isNew);
    if (relaying_ && isNew) takeForNextRun(*compilation.variant);
  } else if (task.isReference) {
    enterPhase(Phase::Closed, "there is nothing to verify against: " + compilation.reason.text);
  } else if (task.isChosen) {
    const std::string text = place() + " cannot take its " +
                             (chosenOrigin_ == "pinned" ? "pinned" : "stored") +
                             " schedule: " + compilation.reason.text;
    context_.warn(text, text, id_);
    enterPhase(Phase::Settled, compilation.reason.text);
  }
}

void Session::useVariant(const Task& task, VariantId id, bool isNew) {
  if (isNew) dump(id);
  if (task.isChosen != (purpose_ == Purpose::Chosen) || (!isNew && !task.isChosen)) return;
  if (task.isChosen) chosen_ = id;
  if (context_.config.mode == Mode::Verify && isNew) unverified_.push_back(id);
  if (std::ranges::count(unverified_, id) > 0) {
    if (isNew && unverified_.size() == 1 && shape_.reference.load())
      shape_.unverified = variants_[id].variant;
  } else if (purpose_ == Purpose::Stress) {
    shape_.incumbent = variants_[id].variant;
    shape_.growing = true;
    if (id >= (id_.shape == 0 ? firstShapeStressVariants : laterShapeStressVariants))
      closeStressCycle();
  } else if (purpose_ == Purpose::Search && holdingCaller_) {
    install(id, "predicted");
  } else {
    admit(id);
  }
  const bool awaitsReference = !unverified_.empty() && !shape_.reference.load();
  if (holdingCaller_ && !awaitsReference) releaseCaller();
}

void Session::dump(VariantId id) {
  try {
    if (!context_.config.dump.empty()) variants_.dump(id, context_.config.dump, request());
  } catch (const std::system_error& error) {
    context_.warn("dump", std::string("cannot write to LOOPSWAP_DUMP: ") + error.what());
  }
}

} // namespace loopswap::engine
