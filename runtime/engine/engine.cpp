#include "runtime/engine/engine.h"

#include "protocol/bitcode_pack.h"

namespace loopswap::engine {
namespace {

/// Stress mode compiles for every shape, so it turns sizes into parameters sooner.
constexpr std::size_t exactSizesUnderStress = 8;

} // namespace

dispatch::Options dispatchOptionsFor(const Config& config) {
  dispatch::Options options{.fastMath = config.fastMath,
                            .tunes = tunesHotShapes(config.mode),
                            .waitsForLongCalls = config.mode == Mode::Adapt,
                            .asksAlways = !config.pins.empty(),
                            .traced = !config.tracePattern.empty(),
                            .awaited = config.awaited,
                            .threads = config.threads};
  if (config.mode == Mode::Stress) {
    options.asksAlways = true;
    options.backsOff = false;
    options.exactSizesPerRegion = exactSizesUnderStress;
    options.scratchLayout = dispatch::ScratchLayout::Fenced;
  }
  return options;
}

Engine::Engine(const Parts& parts, Config config, NodeInfo node, Nanoseconds origin)
    : context_(parts, std::move(config), std::move(node), origin) {
  if (!context_.config.tracePattern.empty()) openTrace();
}

void Engine::openTrace() {
  const Config& config = context_.config;
  const NodeInfo& node = context_.node;
  const char* fallback = config.simulates ? "simulated" : "unavailable";
  try {
    context_.trace.open(trace::expandPath(config.tracePattern, node.rank.value_or(0), getpid()),
                        {.release = LOOPSWAP_RELEASE,
                         .rank = node.rank.value_or(0),
                         .cpu = node.cpu,
                         .mode = nameOf(config.mode),
                         .fastMath = config.fastMath,
                         .threads = config.threads,
                         .counterSource = node.counterNames.empty() ? fallback : "hardware",
                         .counterEvents = node.counterNames,
                         .counterNote = node.counterProblem});
  } catch (const std::system_error& error) {
    context_.warn("trace", std::string("cannot write the trace: ") + error.what());
  }
}

void Engine::flushTrace() {
  try {
    context_.trace.flush();
  } catch (const std::system_error& error) {
    context_.warn("trace", std::string("cannot write the trace: ") + error.what());
  }
}

void Engine::step() {
  context_.dispatcher.channel().noteEngineRuns();
  scheduler_.chargeWorker();
  handleEvents();
  if (context_.host.now() >= nextTick_) tick();
  nests_.update();
  scheduler_.run();
  // A reply may have refused an outer nest.
  if (nests_.update()) scheduler_.run();
  regions_.armActive();
}

// Callers may send events as fast as they are read, so one step takes at most a queue's worth.
void Engine::handleEvents() {
  std::vector<Session*> touched;
  for (std::uint64_t count = 0; count < dispatch::EventQueue::capacity; ++count) {
    const auto event = context_.dispatcher.channel().events().pop();
    if (!event) break;
    Session* session = sessions_.handle(*event);
    if (session && std::ranges::count(touched, session) == 0) touched.push_back(session);
  }
  for (Session* session : touched) session->advance();
}

void Engine::tick() {
  nextTick_ = context_.host.now() + tickNs;
  regions_.update();
  warnOfForeignAbi();
  for (const auto& session : sessions()) {
    session->account().update();
    session->advance();
  }
  regions_.armDue();
  sessions_.restoreWinnersOfOtherRanks();
  context_.code.freeUnused();
  context_.dispatcher.hazardSlots().releaseIdleScratch();
  sessions_.saveChanges(StoreSynchronizer::Occasion::Tick);
  flushTrace();
}

void Engine::warnOfForeignAbi() {
  const std::optional<std::uint32_t> version = context_.dispatcher.regions().foreignAbi();
  if (!version || context_.hasWarned("abi")) return;
  context_.warn("abi", "this program was built for version " + std::to_string(*version) +
                           " of the region interface and the runtime has version " +
                           std::to_string(protocol::packedRegionAbiVersion) +
                           ", so it runs its original code; rebuild it");
}

Nanoseconds Engine::longestSleepNs() const {
  const Nanoseconds ns = scheduler_.nextCheckNs().value_or(tickNs);
  return exit_ ? std::min(ns, exit_->remainingNs()) : ns;
}

void Engine::beginExit() {
  context_.dispatcher.channel().stop();
  context_.host.wakeCallers();
  // The worker's time up to here is still charged to the budget.
  scheduler_.chargeWorker();
  exit_.emplace(context_, sessions_, store_, scheduler_);
  step();
  nests_.reportInnerSpeedups();
  exit_->handOverSearches();
  step();
}

void Engine::finishExit() {
  exit_->endCompiles();
  tick();
  exit_->saveResults();
  for (const auto& session : sessions()) session->account().flush();
  regions_.reportUnused();
  if (context_.config.mode == Mode::Verify) reportVerified();
  context_.trace.end(context_.heldBackNs);
  flushTrace();
}

void Engine::reportVerified() {
  const std::string text =
      "variants that were verified against the original: " + std::to_string(context_.verifiedCount);
  if (context_.verifiedCount == 0)
    context_.warn(text, text);
  else
    context_.trace.note("info", text);
}

bool Engine::settled() const {
  return std::ranges::all_of(sessions(), [](const auto& session) {
    return session->atRest() || session->turn() == SearchTurn::OuterNest ||
           session->record().shape().region->released;
  });
}

void Engine::pin(const Pin& pin) {
  std::vector<Pin>& pins = context_.config.pins;
  std::erase_if(pins, [&](const Pin& old) {
    return old.kernel == pin.kernel && old.line == pin.line && old.isForRun == pin.isForRun;
  });
  pins.push_back(pin);
  context_.dispatcher.askAboutEveryShape();
  for (const auto& session : sessions()) {
    if (findPin(pins, session->record().region()) == &pins.back())
      session->fixSchedule(pin.text(), Origin::Pinned);
    else if (yieldsToPins(pins, session->record().region()))
      session->keepOriginal();
  }
}

void Engine::markPhase(const std::string& name) {
  context_.trace.mark(name);
  for (const auto& session : sessions()) session->reopen("the application began phase " + name);
}

void Engine::flushResults() {
  for (const auto& session : sessions()) session->account().flush();
  flushTrace();
}

} // namespace loopswap::engine
