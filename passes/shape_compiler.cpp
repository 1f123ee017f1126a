#include "passes/shape_compiler.h"

#include "passes/analysis/effort.h"
#include "passes/analysis/extents.h"
#include "passes/cache/count_instances.h"
#include "passes/cache/index_data.h"
#include "passes/cache/simulator/simulate_misses.h"
#include "passes/cost/fresh_pages.h"
#include "passes/lower/lower.h"
#include "passes/pipeline.h"
#include "passes/plan/compiled_original.h"
#include "passes/plan/generators/random_schedules.h"
#include "passes/plan/planner.h"
#include "passes/plan/remarks.h"
#include "passes/plan/search/make_candidate.h"
#include "passes/plan/size_class.h"
#include "passes/plan/space/nests.h"
#include "passes/raise/message_names.h"
#include "passes/transform/apply_schedule.h"
#include "passes/transform/normalize.h"
#include "passes/tree/error.h"
#include "passes/tree/print.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

namespace loopswap {
namespace {

constexpr std::size_t candidatesPerProposal = 6;
/// Few, so that the first variant is compiled soon.
constexpr std::size_t candidatesAtFirst = 2;
constexpr double leastDraftSpeedup = 1.25;
constexpr std::size_t randomStressCandidates = 4;
constexpr std::size_t plannedStressCandidates = 4;

/// A legal schedule can still pass over so many empty tiles that the application would hang, as
/// when it slices all the values that a parameter might take.
void requireFewEmptyIterations(const Tree& finished, double originalIterations) {
  constexpr double mostPerOriginal = 100;
  constexpr double alwaysAffordable = 1e5;
  if (countIterations(finished) > (mostPerOriginal * originalIterations) + alwaysAffordable)
    throw Error(Error::Kind::Limit,
                "its loops would make over 100 times as many iterations as the original's");
}

} // namespace

struct ShapeCompiler::State {
  protocol::ShapeOptions options;
  Machine machine;
  PreparedTree prepared;
  protocol::ShapeDescription description;
  double originalIterations = 0;
  /// Reading them takes time, so they are known only if the description has a message.
  MessageNames names;

  /// Guards all that follows.
  std::mutex planning;
  std::optional<Planner> planner;
  bool hasAnswered = false;

  /// Unchecked, so only for predictions.
  [[nodiscard]] Tree finishedTree(const Schedule& schedule) const {
    return arrangeStorage(reorderLoops(prepared.tree, schedule), schedule);
  }

  [[nodiscard]] std::vector<protocol::HardwareMisses> missesOnHardware(const Tree& finished) const {
    return predictOnHardware(finished, machine.caches, machine.inputs).warmAndCold();
  }

  /// Its misses and its loop order are those of the loops as they are written.
  void priceOriginal() {
    const Tree scalar = finishedTree({});
    const MissPrediction misses = predictMisses(scalar, machine.caches, machine.inputs);
    description.original = makeCandidate(scalar, {}, machine, misses);
    description.original.predictedOnHardware = missesOnHardware(scalar);
    description.scalarNs = description.original.predictedNs;
    const Schedule vectors =
        options.originalHasVectors
            ? compilersVectorization(prepared.tree, prepared.dependences, machine.target)
            : Schedule{};
    if (!vectors.empty())
      refusalOf([&] {
        description.original.predictedNs =
            std::min(description.scalarNs, estimateTime(finishedTree(vectors), misses, machine));
      });
    description.original.predictedNs += freshPagesNs(prepared.tree);
    description.scalarNs += freshPagesNs(prepared.tree);
  }

  /// Of vectors in the innermost loop of the busiest nest, over the original. Unchecked, since a
  /// remark has found that nothing but reductions is in the way.
  [[nodiscard]] std::optional<double> gainOfFastMode(const std::string& counter) const {
    constexpr std::int64_t accumulators = 4;
    std::optional<double> gain;
    for (const Nest& nest : findNests(prepared.tree))
      if (nest.loops.back().counter == counter)
        refusalOf([&] {
          const Schedule schedule{command::Vectorize{
              counter, machine.target.vectorBytes.front() / nest.elementBytes, accumulators}};
          const Tree lanes =
              arrangeStorage(reorderLoops(relaxArithmetic(prepared.tree), schedule), schedule);
          gain = description.original.predictedNs /
                 makeCandidate(lanes, schedule, machine).predictedNs;
        });
    return gain;
  }

  void writeRemarks(const protocol::ShapeRequest& request) {
    description.remarks = remarksOn(prepared.tree, prepared.dependences);
    if (description.remarks.empty()) return;
    names = {request.bitcode, prepared.tree};
    const std::vector<const Loop*> loops = busiestLoops(prepared.tree);
    // While one of the loops can fill the lanes, fast mode is not worth the time to price it.
    const bool isBlocked = !loops.empty() && description.remarks.size() >= loops.size();
    for (protocol::Remark& remark : description.remarks) {
      if (isBlocked && remark.line == loops.back()->line && remark.text.ends_with(fastModeRemark))
        if (const std::optional<double> gain = gainOfFastMode(loops.back()->counter))
          remark.text += fmt::format(", for a predicted {:.1f}x", *gain);
      if (prepared.whyNoCheck && remark.text.ends_with(endsOnDataRemark))
        remark.text += "; " + *prepared.whyNoCheck;
      remark.text = names.translate(remark.text);
    }
  }

  void requireUsable() const {
    if (description.refusal)
      throw Error(Error::Kind::Unsupported, description.refusal->text, description.refusal->line);
  }

  [[nodiscard]] std::vector<protocol::Candidate> stressCandidates(Planner& search) const {
    std::vector<protocol::Candidate> candidates =
        search.propose({}, {plannedStressCandidates}).candidates;
    const EffortLimit effort;
    // With one seed for all, every nest would get nearly the same commands.
    const std::uint64_t seed = std::hash<std::string>{}(description.originalLoops);
    const std::vector<Schedule> random =
        randomSchedules(prepared.tree, prepared.dependences, randomStressCandidates, seed);
    RefusalLog ignored;
    for (const Schedule& schedule : random)
      if (std::ranges::count(candidates, printSchedule(schedule), &protocol::Candidate::schedule) ==
          0)
        ignored.attempt(schedule, [&] {
          candidates.push_back(makeCandidate(finishedTree(schedule), schedule, machine));
        });
    return candidates;
  }
};

ShapeCompiler::ShapeCompiler(const protocol::ShapeRequest& request)
    : ShapeCompiler(request, hostTarget()) {}

ShapeCompiler::ShapeCompiler(const protocol::ShapeRequest& request, const Target& target)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  protocol::ShapeDescription& description = state.description;
  state.options = request.options;
  state.machine = {target, parseCaches(request.options.caches), request.options.threads,
                   request.inputs};
  state.machine.correction = request.options.correction;
  try {
    const EffortLimit effort;
    state.prepared =
        prepareRegion(request.bitcode, request.roles, request.inputs, request.options.fastMath);
    const PreparedTree& prepared = state.prepared;
    description.guard = prepared.guard;
    if (prepared.refusal) {
      description.refusal = {
          0, MessageNames(request.bitcode, prepared.tree).translate(*prepared.refusal)};
      return;
    }
    if (request.options.limitsTripCounts)
      for (const Affine& condition : sizeClassOf(prepared.tree))
        description.guard.nonNegative.push_back(inputSumOf(condition, prepared.tree));
    description.whyNotCopyable = prepared.whyNotCopyable;
    description.stepCount = prepared.stepCount;
    state.originalIterations = countIterations(prepared.tree);
    description.flops = countFlops(prepared.tree);
    state.priceOriginal();
    description.originalLoops = printBody(prepared.tree.body);
    description.indexData = indexDataOf(prepared.tree, request.inputs);
    state.writeRemarks(request);
  } catch (const Error& error) {
    description.refusal = {error.line(), error.what()};
  }
}

ShapeCompiler::~ShapeCompiler() = default;

const protocol::ShapeDescription& ShapeCompiler::description() const { return state_->description; }

const PreparedTree& ShapeCompiler::prepared() const { return state_->prepared; }

protocol::Proposal ShapeCompiler::propose(const std::vector<protocol::Measurement>& measurements,
                                          protocol::SearchDepth depth, double planningNs,
                                          double originalNs) {
  State& state = *state_;
  if (state.description.refusal) return {};
  const std::scoped_lock lock(state.planning);
  Planner& planner =
      state.planner
          ? *state.planner
          : state.planner.emplace(state.prepared.tree, state.prepared.dependences, state.machine,
                                  PlannerOptions{.isRun = state.prepared.isRun});
  if (state.options.stress) return {state.stressCandidates(planner)};
  PlanRequest request{state.hasAnswered ? candidatesPerProposal : candidatesAtFirst, depth};
  request.draftLimitNs =
      (originalNs > 0 ? originalNs : state.description.original.predictedNs) / leastDraftSpeedup;
  if (planningNs > 0) request.seconds = std::min(request.seconds, planningNs / 1e9);
  protocol::Proposal proposal = planner.propose(measurements, request);
  state.hasAnswered |= !proposal.candidates.empty() || planner.hasEndedFirstSweep();
  for (protocol::Refusal& refusal : proposal.refusals)
    refusal.reason.text = state.names.translate(refusal.reason.text);
  return proposal;
}

protocol::CompiledVariant ShapeCompiler::compile(const std::string& schedule) const {
  const State& state = *state_;
  state.requireUsable();
  const EffortLimit effort;
  const Schedule commands = parseSchedule(schedule);
  const Tree tree = applySchedule(state.prepared, commands);
  requireFewEmptyIterations(tree, state.originalIterations);
  const LoweredCode code = lower(tree, state.machine.target, CodeForm::Object, state.options.kernel,
                                 state.options.sourceFile);
  protocol::Candidate candidate = makeCandidate(tree, commands, state.machine);
  candidate.predictedOnHardware = state.missesOnHardware(tree);
  return {std::move(candidate),
          {code.bytes.begin(), code.bytes.end()},
          code.scratchBytes,
          code.threadScratchBytes,
          printBody(tree.body)};
}

protocol::Simulation
ShapeCompiler::simulate(const std::string& schedule,
                        const std::vector<protocol::DataCopy>& indexData) const {
  state_->requireUsable();
  const Machine& machine = state_->machine;
  const Tree tree = state_->finishedTree(parseSchedule(schedule));
  // The simulator stands in for the hardware, so it has this machine's caches whatever the model
  // was told.
  protocol::Simulation simulation = simulateMisses(tree, hostCaches(), machine.inputs, indexData);
  const MissPrediction prediction = predictMisses(tree, machine.caches, machine.inputs);
  for (protocol::ArrayMisses& entry : simulation.byArray)
    entry.predicted = prediction.ofArray(entry.line, entry.array);
  return simulation;
}

} // namespace loopswap
