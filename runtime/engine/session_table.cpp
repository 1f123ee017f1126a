#include "runtime/engine/session_table.h"

#include "runtime/engine/storage/preload.h"

namespace loopswap::engine {
namespace {

using dispatch::EventKind;

constexpr std::size_t maxSessions = 2048;
/// A hot shape that gets no session has this sample period, so its calls are not timed.
constexpr std::uint64_t endlessPeriod = std::uint64_t{1} << 40;
/// The least time between two reads of the store for the winners of other ranks.
constexpr Nanoseconds storeReadIntervalNs = 2'000'000'000;

bool isFirstOfItsSizes(const dispatch::Shape& shape) { return &shape == &shape.sizes->first; }

} // namespace

Session* SessionTable::handle(const dispatch::Event& event) {
  if (const auto found = sessionOf_.find(event.shape); found != sessionOf_.end()) {
    found->second->handle(event);
    return found->second;
  }
  if (!event.inputs) return nullptr;
  regions_.update();
  Session* session = sessions_.size() < maxSessions ? openIfWanted(event) : nullptr;
  if (sessions_.size() >= maxSessions && !std::exchange(limitReported_, true))
    context_.trace.note("info", "the limit on tuned shapes is reached");
  if (session) return session;
  if (event.kind == EventKind::Hot) event.shape->samplePeriod = endlessPeriod;
  if (event.shape->gate.exchange(0) != 0) context_.host.wakeCallers();
  return nullptr;
}

Session* SessionTable::openIfWanted(const dispatch::Event& event) {
  const dispatch::Shape& shape = *event.shape;
  const protocol::RegionDescriptor& region = shape.region->descriptor;
  const Pin* pin = findPin(context_.config.pins, region);
  if (yieldsToPins(context_.config.pins, region)) {
    Session* session = shape.preloaded ? &openAtFirstCall(event, nullptr) : nullptr;
    if (session) session->keepOriginal();
    return session;
  }
  if (pin || context_.config.mode == Mode::Stress || shape.preloaded)
    return &openAtFirstCall(event, pin);

  const store::Key key = keyOf(context_, shape);
  const Entries stored = store_.find(key);
  if (isFirstOfItsSizes(shape) &&
      std::ranges::any_of(stored, [](const store::Entry* entry) { return hasObject(*entry); }))
    return &openOnStoredObjects(event, stored);
  return openWithoutObject(event, key, stored);
}

// What a pinned, stressed or preloaded shape runs does not depend on its being hot, or on the
// store.
Session& SessionTable::openAtFirstCall(const dispatch::Event& event, const Pin* pin) {
  Session& session = open(*event.shape, event);
  if (const auto* preloaded = static_cast<const PreloadedWinner*>(event.shape->preloaded))
    session.synchronizer().restore(preloaded->entry, Origin::Store);
  if (pin) session.fixSchedule(pin->text(), Origin::Pinned);
  if (pin || context_.config.mode == Mode::Stress)
    session.holdCaller();
  else
    session.handle(event);
  return session;
}

// Each entry is one way in which the pointers aliased, and becomes a shape of its own.
Session& SessionTable::openOnStoredObjects(const dispatch::Event& event, const Entries& stored) {
  std::vector<dispatch::Shape*> shapes;
  for (const store::Entry* entry : stored) {
    if (!hasObject(*entry)) continue;
    dispatch::Shape* shape =
        shapes.empty() ? event.shape : appendShape(*shapes.back(), context_.dispatcher.arena());
    if (!shape || sessionOf_.contains(shape)) break;
    shapes.push_back(shape);
    Session& session = open(*shape, event);
    session.synchronizer().restore(*entry, Origin::Store);
    session.advance();
  }
  for (dispatch::Shape* shape : shapes) shape->gate = 0;
  context_.host.wakeCallers();
  return *sessionOf_.at(event.shape);
}

// The store may still have the shape's winning schedule, or know that the shape was hot. Without
// either, a first call opens no session, and the shape has to get hot.
Session* SessionTable::openWithoutObject(const dispatch::Event& event, const store::Key& key,
                                         const Entries& stored) {
  const Mode mode = context_.config.mode;
  const bool wasHot = isFirstOfItsSizes(*event.shape) && !stored.empty() && mode == Mode::Adapt;
  const auto scheduleOnly = std::ranges::find_if(stored, [](const store::Entry* entry) {
    return !hasObject(*entry) && entry->winner.candidate.schedule != protocol::originalSchedule;
  });
  const bool hasSchedule = scheduleOnly != stored.end();
  if (event.kind == EventKind::FirstCall && !hasSchedule && !wasHot) {
    if (mode == Mode::Frozen && context_.trace.isOpen())
      context_.trace.note("info", event.shape->region->descriptor.kernel +
                                      (": " + store_.whyNotFound(key)));
    return nullptr;
  }

  Session& session = open(*event.shape, event);
  if (const std::string why = store_.whyNotFound(key); !why.empty())
    context_.trace.note("info", why, session.record().id());
  // Frozen mode reports no hot shapes and no long calls, so it gets here only with a schedule.
  if (mode == Mode::Frozen) {
    session.fixStoredSchedule(stored, **scheduleOnly);
    session.holdCaller();
    return &session;
  }
  if (wasHot) session.crossRun().inherit(stored.front()->history);
  if (hasSchedule) {
    session.synchronizer().recompileWinner((*scheduleOnly)->winner.candidate.schedule);
  } else if (const store::Entry* nearest = store_.nearest(key);
             nearest && event.kind != EventKind::LongCall) {
    session.suggest(nearest->winner.candidate.schedule);
  }
  session.handle(event);
  return &session;
}

Session& SessionTable::open(dispatch::Shape& shape, const dispatch::Event& event) {
  const trace::ShapeId id = regions_.addShape(*shape.region);
  Session& session = *sessions_.emplace_back(
      std::make_unique<Session>(context_, shape, id, event, regions_.threadsOf(*shape.region)));
  sessionOf_[&shape] = &session;
  scheduler_.add(session);
  if (session.searches()) session.ranks().divide(rank_, rankCount_);
  return session;
}

std::vector<Session*> SessionTable::hottestFirst() const {
  std::vector<Session*> sorted;
  sorted.reserve(sessions_.size());
  for (const auto& session : sessions_) sorted.push_back(session.get());
  std::ranges::sort(sorted, std::greater(),
                    [](const Session* session) { return session->timings().spentNs(); });
  return sorted;
}

void SessionTable::saveChanges(StoreSynchronizer::Occasion occasion) {
  if (context_.config.mode == Mode::Frozen) return;
  for (const auto& session : sessions_) {
    if (!session->synchronizer().takeChange(occasion) || !session->searches()) continue;
    if (std::optional<store::Entry> entry = session->synchronizer().toEntry()) {
      entry->settled &= !session->ranks().peersAreSearching();
      store_.save(std::move(*entry));
    }
  }
}

void SessionTable::restoreWinnersOfOtherRanks() {
  if (!context_.node.rank || context_.host.now() < nextStoreRead_) return;
  // Reads grow rarer, for the sake of a shared file system.
  nextStoreRead_ = context_.host.now() + storeReadIntervalNs + Nanoseconds(context_.runNs() / 4);
  for (const auto& session : sessions_) {
    if (!session->untouched() || session->holdsCaller()) continue;
    for (const store::Entry* entry : store_.find(session->record().key(), /*refresh=*/true))
      if (hasObject(*entry) && session->untouched() && session->searches() &&
          session->record().passes(entry->description.guard))
        session->synchronizer().restore(*entry, Origin::Store);
  }
}

std::vector<store::Entry> SessionTable::share(std::uint32_t rank) {
  std::vector<store::Entry> entries;
  for (const auto& session : sessions_)
    if (auto entry = session->searches() ? session->synchronizer().toEntry() : std::nullopt) {
      entry->ranks = {rank};
      entries.push_back(std::move(*entry));
    }
  return entries;
}

void SessionTable::learn(const std::vector<store::Entry>& pooled, std::uint32_t rank,
                         std::uint32_t rankCount) {
  if (context_.config.mode != Mode::Adapt || context_.paused) return;
  rank_ = rank;
  rankCount_ = rankCount;
  for (const auto& session : sessions_) {
    if (session->searches()) {
      const store::Key key = session->record().key();
      bool shared = false;
      for (const store::Entry& entry : pooled)
        if (entry.key == key && entry.compiler == context_.compilerIdentity)
          shared |= session->ranks().learn(entry, rank);
      // A shape that was described and is in no pooled entry is this rank's alone.
      if (!shared && session->untouched())
        session->ranks().divide(rank, rankCount);
      else if (!shared)
        session->ranks().divide(0, 1);
    }
    session->advance();
  }
}

} // namespace loopswap::engine
