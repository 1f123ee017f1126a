#include "tests/runtime/simulated_process.h"

#include "protocol/side_exits.h"
#include "runtime/support/text.h"

#include <algorithm>
#include <cmath>

namespace loopswap::fixture {
namespace {

using namespace protocol;

/// The one whose call is under way.
SimulatedProcess* running = nullptr;

template <std::size_t... Index> constexpr auto makeEntries(std::index_sequence<Index...>) {
  return std::array<VariantEntry, sizeof...(Index)>{[](Word* frame, const VariantContext* context) {
    return running->runVariant(Index, frame, *context);
  }...};
}
constexpr auto entries = makeEntries(std::make_index_sequence<64>());

/// The engine arms a slot again only if it is in the data of a loaded file.
RegionSlot& freshSlot(const RegionDescriptor& region) {
  static std::array<RegionSlot, 16> slots;
  static std::size_t used = 0;
  return slots[used++ % slots.size()] = {.armed = 1, .testedSizes = 1U << N, .descriptor = &region};
}

struct CountedCode : jit::Code {
  explicit CountedCode(int& live) : live(++live) {}
  ~CountedCode() override { --live; }
  int& live;
};

} // namespace

SimulatedProcess::SimulatedProcess(std::vector<Schedule> schedules,
                                   const engine::Settings& settings, engine::NodeInfo node)
    : slot(freshSlot(region)), schedules_(std::move(schedules)),
      config_(engine::parseConfig(settings, node.processors)),
      dispatcher_(*this, engine::dispatchOptionsFor(config_)) {
  const auto complain = [this](const std::string& text) { complaints.push_back(text); };
  node.hasIdleProcessor = [this](std::size_t workerThreads, double) {
    return hasIdleProcessor && !(miscountsBesideWorker && workerThreads > 0);
  };
  engine_.emplace(engine::Parts{*this, dispatcher_, *this, *this, complain}, config_,
                  std::move(node), 0);
}

Schedule& SimulatedProcess::schedule(const std::string& name) {
  return *std::ranges::find(schedules_, name, &Schedule::name);
}

std::string SimulatedProcess::call(std::int64_t n, std::int64_t yOffset) {
  running = this;
  std::uint32_t* x = data_.data();
  std::vector<std::uint32_t> expected;
  if (computes) {
    expected.assign(x, x + n);
    expected.insert(expected.end(), x + std::max(n, yOffset), x + yOffset + n);
    update(0, n, expected.data(), expected.data() + std::min(n, yOffset));
  }

  std::array frame{Word(n), reinterpret_cast<Word>(x), reinterpret_cast<Word>(x + yOffset)};
  Probe probe;
  const std::int32_t verdict = dispatches(n) ? dispatcher_.enter(slot, frame.data(), probe) : 0;
  if (verdict <= 0) {
    if (computes) update(0, n, x, x + yOffset);
    run(schedules_.front(), static_cast<double>(n));
  }
  if (verdict == runOriginalThenLeave) dispatcher_.leave(probe);
  if (computes && !std::equal(x + yOffset, x + yOffset + n, expected.data() + std::min(n, yOffset)))
    throw std::logic_error(lastRan_ + " gave a wrong result");
  pass(0);
  return lastRan_;
}

bool SimulatedProcess::dispatches(std::int64_t n) const {
  return (slot.armed & (slot.testedSizes != 0 ? n | 1 : 1)) != 0;
}

std::string SimulatedProcess::runFor(double ns, std::int64_t n) {
  std::deque<std::string> recent;
  for (const double end = now_ + ns; now_ < end;) {
    recent.push_back(call(n));
    if (recent.size() > 100) recent.pop_front();
  }
  return std::ranges::max(recent, {}, [&](auto& name) { return std::ranges::count(recent, name); });
}

std::int32_t SimulatedProcess::runVariant(std::size_t index, Word* frame,
                                          const VariantContext& context) {
  if (decliningNs > 0) {
    ++declinedCalls;
    pass(decliningNs);
    return declinedExit;
  }
  if (computes) update(frame, context);
  run(schedules_.at(index),
      static_cast<double>(context.endStep > 0 ? context.endStep - context.firstStep : frame[N]));
  return 1;
}

void SimulatedProcess::run(const Schedule& ran, double steps) {
  ++runs[lastRan_ = ran.name];
  const double slowdown = replies_.empty() || suspended_ ? 1 : ran.slowdownBesideWorker;
  double ns =
      slowdown * ran.ns * steps / 1000 * std::exp(noise * std::normal_distribution()(random));
  if (std::exchange(countersWereRead_, false)) ns += loneSampleNs;
  while (ns > 0) {
    const double before = workerNs;
    pass(ns);
    ns = hasIdleProcessor ? 0 : workerNs - before;
    offProcessorNs_ += ns;
  }
}

double SimulatedProcess::nextEngineTime() const {
  if (!engineStarted) return HUGE_VAL;
  if (woken_) return now_;
  const double tick =
      lastStep_ + static_cast<double>(std::max<std::int64_t>(1, engine_->longestSleepNs()));
  return std::max(now_,
                  replies_.empty() || suspended_ ? tick : std::min(tick, replies_.begin()->first));
}

void SimulatedProcess::advanceTo(double time) {
  const double ns = time - std::exchange(now_, time);
  if (!suspended_) {
    workerNs += replies_.empty() ? 0 : ns;
    return;
  }
  std::multimap<double, Reply> later;
  for (auto& [due, reply] : replies_) later.emplace(due + ns, std::move(reply));
  replies_ = std::move(later);
}

void SimulatedProcess::pass(double ns) {
  const double end = now_ + ns;
  while (nextEngineTime() <= end) {
    advanceTo(nextEngineTime());
    lastStep_ = now_;
    woken_ = false;
    engine_->step();
  }
  advanceTo(end);
}

void SimulatedProcess::idle(double ns) { pass(ns); }

void SimulatedProcess::awaitEngine(std::uint32_t seen, dispatch::Nanoseconds timeout) noexcept {
  ++waits;
  if (seen == epoch_) pass(std::min(nextEngineTime() - now_, static_cast<double>(timeout)));
}

void SimulatedProcess::preload() {
  preloaded_ = engine::preloadWinners(
      {*this, dispatcher_, *this, *this}, config_, "", [] { return "test"; }, false);
  engineStarted |= !preloaded_.empty();
}

void SimulatedProcess::exit() {
  engineStarted = true;
  engine_->beginExit();
  while (!engine_->mayExit()) pass(millisecond);
  engine_->finishExit();
}

dispatch::CounterSnapshot SimulatedProcess::readCounters() noexcept {
  countersWereRead_ = true;
  return {Word(now())};
}

std::optional<dispatch::Counts>
SimulatedProcess::countsSince(const dispatch::CounterSnapshot& before) noexcept {
  if (!missRate) return std::nullopt;
  return dispatch::Counts{*missRate * static_cast<double>(now() - before[0])};
}

StoreHint SimulatedProcess::storeHint(const RegionDescriptor& stored) noexcept {
  return config_.store.empty() ? StoreHint() : store::Store(config_.store).hintFor(stored);
}

Reply SimulatedProcess::answer(const Job& job, const ShapeRequest& request) {
  const auto candidateFor = [&](const Schedule& each) {
    return Candidate{.schedule = each.name,
                     .predictedNs = each.predictedNs * double(request.inputs[N]) / 1000,
                     .predictedMisses = {{"L1", each.predictedNs}, {"L2", 0}}};
  };
  Reply reply{.job = job.id, .processorNs = 5 * millisecond};
  if (job.kind == JobKind::Describe) {
    reply.description = describe(request);
    reply.description->original = candidateFor(schedules_.front());
    reply.description->guard.rows = rows;
    if (assumesAnyOverlap) reply.description->guard.ranges.clear();
    reply.processorNs = describeNs;
  } else if (job.kind == JobKind::Propose) {
    reply.processorNs = proposeNs;
    reply.proposal = Proposal();
    for (const Schedule& each : schedules_)
      if (std::ranges::count(job.measurements, each.name, &Measurement::schedule) == 0 &&
          &each != &schedules_.front())
        reply.proposal->candidates.push_back(candidateFor(each));
  } else if (job.kind == JobKind::Simulate) {
    reply.simulation = Simulation{.misses = {{"L1", schedule(job.schedule).ns}},
                                  .sampledShare = 0.25,
                                  .samplingErrors = {{"L1", 7}}};
  } else if (const Schedule& asked = schedule(job.schedule); asked.object.empty()) {
    reply.outcome = Outcome::Refused;
    reply.reason = {8, "it breaks a dependence"};
  } else {
    reply.variant =
        CompiledVariant{candidateFor(asked), {asked.object.begin(), asked.object.end()}};
    reply.processorNs = compileNs;
  }
  return reply;
}

void SimulatedProcess::submit(Job job, const ShapeRequest& request) {
  job.schedule = trimmed(job.schedule); // A pinned one keeps its place in its file.
  const Reply reply = answer(job, request);
  replies_.emplace(now_ + reply.processorNs, reply);
  job.request = request;
  jobs.push_back(std::move(job));
}

std::vector<Reply> SimulatedProcess::collect() {
  std::vector<Reply> arrived;
  while (!replies_.empty() && replies_.begin()->first <= now_)
    arrived.push_back(std::move(replies_.extract(replies_.begin()).mapped()));
  return arrived;
}

std::unique_ptr<jit::Code> SimulatedProcess::link(std::span<const std::uint8_t> object,
                                                  const std::string& /*name*/,
                                                  std::span<const MathFunction> functions) {
  auto code = std::make_unique<CountedCode>(liveCode);
  code->entry = entries.at(&schedule({object.begin(), object.end()}) - schedules_.data());
  code->imports = {{"exp", functions.empty() ? nullptr : functions.front().address}};
  linkedTo = code->imports.front().address;
  return code;
}

std::vector<std::string> SimulatedProcess::compiled() const {
  std::vector<std::string> names;
  for (const Job& job : jobs)
    if (job.kind == JobKind::Compile) names.push_back(job.schedule);
  return names;
}

} // namespace loopswap::fixture
