#include "runtime/counters/counters.h"

#include "runtime/counters/choose_events.h"
#include "runtime/counters/event_group.h"
#include "runtime/support/keep_errno.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

namespace loopswap::counters {

struct Team {
  bool open = false;
  std::atomic<std::size_t> helpers{0};
  std::atomic<bool> lacksHelper{false};
};

namespace {

/// On a hybrid processor, time that was not counted may have been spent on the other kind of core,
/// which behaves differently. So counts are scaled up by no more than this.
constexpr double largestHybridScale = 1.01;

/// Threads beyond this many at once are not counted: the application needs its descriptors.
std::size_t mostThreadsCounting(std::size_t events) {
  constexpr rlim_t descriptorsForEachOfOurs = 8;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / descriptorsForEachOfOurs / events, 1, 1024);
}

/// Differs from its value in the parent process; never 0.
std::atomic<std::uint64_t> forkGeneration{1};

/// In place of a helper's team while the leader reads its group.
Team beingRead;

/// Between being taken and being released, only its thread and the leader of `helps` touch it.
struct ThreadSlot {
  std::atomic<bool> taken{false};
  const PerfSystem* system = nullptr;
  std::uint64_t openedInGeneration = 0;
  EventGroup group;
  Team own;
  std::atomic<Team*> helps{nullptr};
  Reading joined;
};

void release(void* pointer) {
  const KeepErrno keepErrno;
  auto* slot = static_cast<ThreadSlot*>(pointer);
  for (Team* team = slot->helps.load(); team != nullptr; team = slot->helps.load())
    if (team == &beingRead || !slot->helps.compare_exchange_strong(team, nullptr)) sched_yield();
  slot->group.close(*slot->system);
  slot->openedInGeneration = 0;
  slot->taken.store(false, std::memory_order_release);
}

} // namespace

struct Counters::State {
  std::string wanted;
  PerfSystem system;
  std::once_flag chosen;
  /// Set once the members below are; they do not change afterwards.
  std::atomic<bool> counting{false};
  EventSelection selection;
  pthread_key_t slotOfThread{};
  std::vector<ThreadSlot> slots;

  void start() {
    selection = chooseEvents(wanted, system);
    if (selection.events.empty()) return;
    static const int forkError = pthread_atfork(nullptr, nullptr, [] { ++forkGeneration; });
    slots = std::vector<ThreadSlot>(mostThreadsCounting(selection.events.size()));
    if (forkError != 0 || pthread_key_create(&slotOfThread, release) != 0) {
      selection.availability = {.problem = "the process has no thread-specific keys or memory left",
                                .remedy = "free some in the application"};
      return;
    }
    counting.store(true, std::memory_order_release);
  }

  ThreadSlot* slotOfThisThread() {
    if (void* known = pthread_getspecific(slotOfThread)) return static_cast<ThreadSlot*>(known);
    for (ThreadSlot& slot : slots) {
      if (slot.taken.exchange(true, std::memory_order_acquire)) continue;
      slot.system = &system;
      if (pthread_setspecific(slotOfThread, &slot) == 0) return &slot;
      release(&slot);
      break;
    }
    return nullptr;
  }

  /// Ends a team, and shows `visit` each helper. Returns whether none is missing.
  template <typename Visit> bool endTeam(Team& team, const Visit& visit) {
    team.open = false;
    std::size_t left = team.helpers.exchange(0);
    for (auto slot = slots.begin(); left > 0 && slot != slots.end(); ++slot) {
      if (Team* expected = &team; !slot->helps.compare_exchange_strong(expected, &beingRead))
        continue;
      visit(*slot);
      slot->helps = nullptr;
      --left;
    }
    return !team.lacksHelper.exchange(false) && left == 0;
  }
};

Counters::Counters(std::string events) : Counters(std::move(events), realPerfSystem()) {}

Counters::Counters(std::string events, PerfSystem system) : state_(std::make_unique<State>()) {
  state_->wanted = std::move(events);
  state_->system = std::move(system);
}

Counters::~Counters() {
  if (!state_->counting) return;
  const KeepErrno keepErrno;
  pthread_key_delete(state_->slotOfThread);
  for (ThreadSlot& slot : state_->slots) slot.group.close(state_->system);
}

const Availability& Counters::availability() {
  const KeepErrno keepErrno;
  std::call_once(state_->chosen, [this] { state_->start(); });
  return state_->selection.availability;
}

Reading Counters::read() noexcept {
  if (!state_->counting.load(std::memory_order_acquire)) return {};
  const KeepErrno keepErrno;
  ThreadSlot* slot = state_->slotOfThisThread();
  if (slot == nullptr) return {};
  const std::uint64_t generation = forkGeneration.load(std::memory_order_relaxed);
  if (slot->openedInGeneration != generation) {
    // A thread whose group does not open goes uncounted, rather than retrying at every call.
    slot->openedInGeneration = generation;
    slot->group.open(state_->system, state_->selection.events);
  }
  return slot->group.read(state_->system);
}

Reading Counters::begin() noexcept {
  const Reading reading = read();
  if (reading.group == 0) return reading;
  Team& team = state_->slotOfThisThread()->own;
  // A call that was left by longjmp never ended its team.
  state_->endTeam(team, [](const ThreadSlot&) {});
  team.open = true;
  return reading;
}

Team* Counters::team() noexcept {
  if (!state_->counting.load(std::memory_order_acquire)) return nullptr;
  auto* slot = static_cast<ThreadSlot*>(pthread_getspecific(state_->slotOfThread));
  return slot != nullptr && slot->own.open ? &slot->own : nullptr;
}

void Counters::join(Team& team) noexcept {
  const KeepErrno keepErrno;
  ThreadSlot* slot = state_->slotOfThisThread();
  if (slot != nullptr && (&slot->own == &team || slot->helps.load() == &team)) return;
  // One group cannot tell two teams' work apart.
  if (slot == nullptr || slot->helps.load() != nullptr) {
    team.lacksHelper = true;
    return;
  }
  slot->joined = read();
  slot->helps = &team;
  ++team.helpers;
}

std::optional<Counts> Counters::end(const Reading& begun) noexcept {
  if (begun.group == 0) return std::nullopt;
  const KeepErrno keepErrno;
  std::optional<Counts> total = between(begun, read());
  Team* own = team();
  if (own == nullptr) return total;
  const bool whole = state_->endTeam(*own, [&](const ThreadSlot& helper) {
    const std::optional<Counts> part = between(helper.joined, helper.group.read(state_->system));
    if (!part) total.reset();
    for (std::size_t meter = 0; total && part && meter < maxEvents; ++meter)
      (*total)[meter] += (*part)[meter];
  });
  return whole ? total : std::nullopt;
}

std::optional<Counts> Counters::between(const Reading& before,
                                        const Reading& after) const noexcept {
  if (before.group == 0 || before.group != after.group || after.runningNs <= before.runningNs)
    return std::nullopt;
  const double scale = static_cast<double>(after.enabledNs - before.enabledNs) /
                       static_cast<double>(after.runningNs - before.runningNs);
  if (state_->selection.hybrid && scale > largestHybridScale) return std::nullopt;
  Counts counts{};
  const std::vector<std::size_t>& meterOf = state_->selection.meterOf;
  for (std::size_t event = 0; event < meterOf.size(); ++event)
    counts[meterOf[event]] +=
        scale * static_cast<double>(after.values[event] - before.values[event]);
  return counts;
}

} // namespace loopswap::counters
