#include "runtime/engine/engine.h"

#include "runtime/engine/preload.h"

#include <algorithm>

namespace loopswap::engine {
namespace {

using dispatch::EventKind;

constexpr std::size_t maxSessions = 2048;
constexpr Nanoseconds longestDozeNs = 1'600'000'000;
constexpr Nanoseconds storeLookNs = 2'000'000'000;

bool hasObject(const store::Entry* entry) { return entry->described && !entry->compiler.empty(); }

} // namespace

dispatch::Policy policyFor(const Config& config) {
  return {.stress = config.mode == Mode::Stress,
          .fastMath = config.fastMath,
          .tunes = config.mode == Mode::Adapt || config.mode == Mode::Verify,
          .waitsForLongCalls = config.mode == Mode::Adapt,
          .asksAlways = !config.pins.empty(),
          .traced = !config.tracePattern.empty(),
          .awaited = config.awaited,
          .threads = config.threads};
}

Engine::Engine(const Parts& parts, Config config, NodeInfo machine, Nanoseconds origin)
    : context_(parts, std::move(config), std::move(machine), origin), archive_(context_) {
  if (!context_.config.tracePattern.empty()) openTrace();
}

void Engine::openTrace() {
  const Config& config = context_.config;
  const NodeInfo& machine = context_.machine;
  const char* fallback = config.simulates ? "simulated" : "unavailable";
  try {
    context_.trace.open(trace::expandPath(config.tracePattern, machine.rank.value_or(0), getpid()),
                        {.release = LOOPSWAP_RELEASE,
                         .rank = machine.rank.value_or(0),
                         .cpu = machine.cpu,
                         .mode = nameOf(config.mode),
                         .fastMath = config.fastMath,
                         .threads = config.threads,
                         .counterSource = machine.counterNames.empty() ? fallback : "hardware",
                         .counterEvents = machine.counterNames,
                         .counterNote = machine.counterProblem});
  } catch (const std::system_error& error) {
    context_.warn("trace", std::string("cannot write the trace: ") + error.what());
  }
}

void Engine::step() {
  context_.dispatcher.noteEngineRuns();
  chargeWorker();
  std::vector<Session*> touched;
  for (std::uint64_t count = 0; count < dispatch::EventQueue::capacity; ++count) {
    const auto event = context_.dispatcher.events().pop();
    if (!event) break;
    Session* session = handle(*event);
    if (session && std::ranges::count(touched, session) == 0) touched.push_back(session);
  }
  for (Session* session : touched) session->advance();
  if (context_.host.now() >= nextTick_) tick();
  // Collecting also sends, and a job can fail at once.
  do collectReplies();
  while (startJob());
  throttle_.apply(jobs_.size(), jobsAreDemanded(), jobsAreWanted());
  for (auto& [region, record] : regions_)
    if (region->dozing.load() && region->activeShapes > 0 && region->dozing.exchange(false))
      region->rearm();
}

Nanoseconds Engine::patienceNs() const {
  const Nanoseconds patience = throttle_.patienceNs().value_or(tickNs);
  return context_.closing
             ? std::clamp<Nanoseconds>(exitDeadline_ - context_.host.now(), 0, patience)
             : patience;
}

bool Engine::jobsAreDemanded() const {
  return context_.closing || std::ranges::any_of(jobs_, [](const auto& job) {
           return job.second.session->isDemanded();
         });
}

bool Engine::jobsAreWanted() const {
  if (jobs_.empty() || std::ranges::any_of(sessions_, &Session::needsIdleWorker)) return false;
  const auto isAllowed = [](const auto& job) { return job.second.session->mayGoOnWithJob(); };
  // A job cannot be put aside, so it also goes on for the sake of one that waits behind it.
  const auto waits = [](const auto& each) { return each->mayGoOnWithJob() && each->nextTask(); };
  return std::ranges::any_of(jobs_, isAllowed) || std::ranges::any_of(sessions_, waits);
}

void Engine::chargeWorker() {
  const Throttle::Use use = throttle_.account(jobs_.size(), jobsAreDemanded());
  const auto jobs = static_cast<double>(jobs_.size());
  for (const auto& [id, job] : jobs_)
    job.session->noteWorkerTime(use.ns / jobs, use.sharedNs / jobs);
}

void Engine::meetRegions() {
  dispatch::Region* newest = context_.dispatcher.newestRegion();
  std::vector<dispatch::Region*> met;
  for (auto* region = newest; region != newestRegion_; region = region->older)
    met.push_back(region);
  newestRegion_ = newest;
  std::ranges::reverse(met);
  for (dispatch::Region* region : met) meet(*region);
}

Engine::RegionRecord& Engine::meet(dispatch::Region& region) {
  const auto id = static_cast<std::uint32_t>(regions_.size());
  const auto [found, isNew] = regions_.try_emplace(&region, RegionRecord{.id = id});
  if (isNew) context_.trace.region(id, region.descriptor, store::hashText(region.descriptor));
  return found->second;
}

Session* Engine::handle(const dispatch::Event& event) {
  if (const auto found = sessionOf_.find(event.shape); found != sessionOf_.end()) {
    found->second->handle(event);
    return found->second;
  }
  if (!event.inputs) return nullptr;
  meetRegions();
  Session* session = sessions_.size() < maxSessions ? welcome(event) : nullptr;
  if (sessions_.size() >= maxSessions && context_.warned.insert("sessions").second)
    context_.trace.note("info", "the limit on tuned shapes is reached");
  if (session) return session;
  if (event.kind == EventKind::Hot) event.shape->samplePeriod = std::uint64_t{1} << 40;
  if (event.shape->gate.exchange(0) != 0) context_.host.wakeCallers();
  return nullptr;
}

Session* Engine::welcome(const dispatch::Event& event) {
  dispatch::Shape& shape = *event.shape;
  const protocol::RegionDescriptor& region = shape.region->descriptor;
  const Mode mode = context_.config.mode;
  const Pin* pin = findPin(context_.config.pins, region.kernel, region.line);
  if (pin || mode == Mode::Stress || shape.preloaded) {
    Session& session = open(shape, event);
    if (shape.preloaded)
      session.restore(static_cast<const PreloadedWinner*>(shape.preloaded)->entry, "store");
    if (pin) session.choose(pin->text(), "pinned");
    if (pin || mode == Mode::Stress)
      session.holdCaller();
    else
      session.handle(event);
    return &session;
  }

  const store::Key key = keyOf(context_, shape);
  const std::vector<const store::Entry*> stored = archive_.find(key);
  const bool isFirst = &shape == &shape.sizes->first;
  if (isFirst && std::ranges::any_of(stored, hasObject)) return restore(event, stored);
  const bool wasHot = isFirst && !stored.empty() && mode == Mode::Adapt;
  const auto scheduleOnly = std::ranges::find_if(stored, [](const store::Entry* entry) {
    return !hasObject(entry) && entry->winner.candidate.schedule != protocol::originalSchedule;
  });
  const bool proven = scheduleOnly != stored.end();
  if (event.kind == EventKind::FirstCall && !proven && !wasHot) {
    if (mode == Mode::Frozen && context_.trace.isOpen())
      context_.trace.note("info", region.kernel + (": " + archive_.whyNotFound(key)));
    return nullptr;
  }

  Session& session = open(shape, event);
  if (const std::string why = archive_.whyNotFound(key); !why.empty())
    context_.trace.note("info", why, session.id());
  if (mode == Mode::Frozen) {
    session.choose((*scheduleOnly)->winner.candidate.schedule, "store");
    session.holdCaller();
    return &session;
  }
  if (wasHot) session.inherit(*stored.front());
  if (proven) {
    session.suggest((*scheduleOnly)->winner.candidate.schedule, true);
  } else if (const store::Entry* near = archive_.nearest(key);
             near && event.kind != EventKind::LongCall) {
    session.suggest(near->winner.candidate.schedule, false);
  }
  session.handle(event);
  return &session;
}

// Each entry is one way in which the pointers aliased, and becomes a shape of its own.
Session* Engine::restore(const dispatch::Event& event,
                         const std::vector<const store::Entry*>& entries) {
  std::vector<dispatch::Shape*> shapes;
  for (const store::Entry* entry : entries) {
    if (!hasObject(entry)) continue;
    dispatch::Shape* shape =
        shapes.empty() ? event.shape : appendShape(*shapes.back(), context_.dispatcher.arena());
    if (!shape || sessionOf_.contains(shape)) break;
    shapes.push_back(shape);
    Session& session = open(*shape, event);
    session.restore(*entry, "store");
    session.advance();
  }
  for (dispatch::Shape* shape : shapes) shape->gate = 0;
  context_.host.wakeCallers();
  return sessionOf_.at(event.shape);
}

Session& Engine::open(dispatch::Shape& shape, const dispatch::Event& event) {
  RegionRecord& record = meet(*shape.region);
  Session& session = *sessions_.emplace_back(std::make_unique<Session>(
      context_, shape, trace::ShapeId{record.id, record.shapeCount++}, event));
  sessionOf_[&shape] = &session;
  session.divide(rank_, rankCount_);
  return session;
}

void Engine::collectReplies() {
  for (protocol::Reply& reply : context_.compiler.collect()) {
    const auto job = jobs_.extract(reply.job);
    if (!job) continue;
    if (jobs_.empty()) context_.workerIdleSince = context_.host.now();
    Session& session = *job.mapped().session;
    session.handle(job.mapped().task, std::move(reply));
    session.account(false);
    session.advance();
  }
}

bool Engine::startJob() {
  // In the background, the worker leaves the application the processors that it uses.
  const std::uint32_t processors = context_.machine.processors;
  const std::size_t spare = context_.closing ? processors : processors - context_.config.threads;
  const bool backgroundIsFull =
      jobs_.size() >= std::clamp<std::size_t>(spare, 1, maxJobs - 1) ||
      (!context_.closing && std::ranges::any_of(sessions_, &Session::needsIdleWorker));
  if (jobs_.size() >= maxJobs) return false;

  std::optional<RunningJob> best;
  const auto rank = [](const RunningJob& job) {
    return std::tuple(job.task.urgent, job.session->isDemanded(),
                      job.task.kind != protocol::JobKind::Simulate, job.session->heat());
  };
  for (const auto& session : sessions_) {
    if (backgroundIsFull && !session->isDemanded()) continue;
    if (auto task = session->nextTask())
      if (RunningJob job{session.get(), std::move(*task)}; !best || rank(job) > rank(*best))
        best = std::move(job);
  }
  if (!best || !(context_.closing || best->session->isDemanded() || throttle_.admits()) ||
      !context_.compiler.admits(best->task.urgent || context_.closing))
    return false;
  RunningJob& job = jobs_[++jobCount_] = std::move(*best);
  context_.workerIdleSince.reset();
  job.session->submit(job.task, jobCount_);
  return true;
}

void Engine::tick() {
  nextTick_ = context_.host.now() + tickNs;
  meetRegions();
  if (const auto version = context_.dispatcher.foreignAbi();
      version && !context_.warned.contains("abi"))
    context_.warn("abi", "this program was built for version " + std::to_string(*version) +
                             " of the region interface and the runtime has version " +
                             std::to_string(protocol::regionAbiVersion) +
                             ", so it runs its original code; rebuild it");
  for (const auto& session : sessions_) {
    session->account(false);
    session->advance();
  }
  wakeDozingRegions();
  adoptNeighboursWinners();
  context_.code.freeUnused();
  saveChanges(false);
  flushTrace();
}

void Engine::wakeDozingRegions() {
  const Nanoseconds now = context_.host.now();
  for (auto& [region, record] : regions_) {
    if (!region->dozing.load() || now < record.nextLook) continue;
    record.dozeNs = std::clamp(2 * record.dozeNs, tickNs, longestDozeNs);
    record.nextLook = now + record.dozeNs;
    region->dozing = false;
    region->rearm();
  }
}

// Ranks that get no worker of their own wait for one that does to store its winner.
void Engine::adoptNeighboursWinners() {
  if (!context_.machine.rank || context_.host.now() < nextStoreLook_) return;
  // Looks grow rarer, for the sake of a shared file system.
  nextStoreLook_ = context_.host.now() + storeLookNs + Nanoseconds(context_.runNs() / 4);
  for (const auto& session : sessions_) {
    if (!session->untouched() || session->holdsCaller()) continue;
    for (const store::Entry* entry : archive_.find(keyOf(context_, session->shape()), true))
      if (hasObject(entry) && session->untouched() && session->fits(*entry))
        session->restore(*entry, "store");
  }
}

void Engine::saveChanges(bool exiting) {
  for (const auto& session : sessions_)
    if (context_.config.mode != Mode::Frozen && session->takeChange(exiting))
      if (auto entry = session->toEntry()) {
        entry->settled &= !session->awaitsPeers();
        archive_.save(std::move(*entry));
      }
}

void Engine::flushTrace() {
  try {
    context_.trace.flush();
  } catch (const std::system_error& error) {
    context_.warn("trace", std::string("cannot write the trace: ") + error.what());
  }
}

void Engine::flushResults() {
  for (const auto& session : sessions_) session->account(true);
  flushTrace();
}

bool Engine::settled() const {
  return std::ranges::all_of(sessions_, [](const auto& session) {
    return session->settled() || session->dormant() || session->shape().region->released;
  });
}

void Engine::pin(const Pin& pin) {
  std::erase_if(context_.config.pins,
                [&](const Pin& old) { return old.kernel == pin.kernel && old.line == pin.line; });
  context_.config.pins.push_back(pin);
  context_.dispatcher.askAboutEveryShape();
  for (const auto& session : sessions_) {
    const protocol::RegionDescriptor& region = session->shape().region->descriptor;
    if (findPin(context_.config.pins, region.kernel, region.line) == &context_.config.pins.back())
      session->choose(pin.text(), "pinned");
  }
}

void Engine::markPhase(const std::string& name) {
  context_.trace.mark(name);
  for (const auto& session : sessions_) session->reopen("the application began phase " + name);
}

std::vector<store::Entry> Engine::share(std::uint32_t rank) {
  std::vector<store::Entry> entries;
  for (const auto& session : sessions_)
    if (auto entry = session->toEntry()) {
      entry->ranks = {rank};
      entries.push_back(std::move(*entry));
    }
  return entries;
}

void Engine::learn(const std::vector<store::Entry>& pooled, std::uint32_t rank,
                   std::uint32_t rankCount) {
  if (context_.config.mode != Mode::Adapt || context_.paused) return;
  rank_ = rank;
  rankCount_ = rankCount;
  for (const auto& session : sessions_) {
    const store::Key key = keyOf(context_, session->shape());
    bool shared = false;
    for (const store::Entry& entry : pooled)
      if (entry.key == key && entry.compiler == context_.compilerIdentity)
        shared |= session->learn(entry, rank);
    if (!shared)
      session->divide(session->untouched() ? rank : 0, session->untouched() ? rankCount : 1);
    session->advance();
  }
}

} // namespace loopswap::engine
