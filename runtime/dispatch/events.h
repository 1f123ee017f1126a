// What callers tell the engine.
#pragma once

#include "runtime/dispatch/region.h"

namespace loopswap::dispatch {

struct Sample {
  Nanoseconds start;
  /// Without the time that the thread spent off its processor.
  Nanoseconds ns;
  std::uint64_t call;
  /// The part of the call that was timed.
  double share;
  /// The call's estimated work if that can differ within the shape, or else 0.
  double work;
  std::uint32_t thread;
  bool inRound;
  bool counted;
  Counts counts;
};

enum class EventKind : std::uint8_t {
  FirstCall,  ///< A stored, pinned or stress variant may apply. The gate may be closed.
  LongCall,   ///< The gate is closed: this first call may be worth waiting for the compiler.
  Hot,        ///< The shape has taken enough time to be tuned.
  WantsMore,  ///< The gate is closed: stress mode asks for one more variant.
  Timed,      ///< `sample` is of `variant`.
  Unrunnable, ///< There was no scratch for `variant`, or no memory for its shadow run.
  Verified,   ///< On a copy of the data, `variant` gave the original's results.
  Mismatched, ///< It gave other results.
};

struct Event {
  EventKind kind;
  std::uint32_t variant;
  Shape* shape;
  /// With the first three kinds, a call's inputs, in the arena. `sample` has its start and work.
  const Word* inputs;
  Sample sample;
};

/// A bounded queue with many producers, none of which ever waits, and one consumer.
class EventQueue {
public:
  EventQueue() : cells_(static_cast<Cell*>(mapPages(capacity * sizeof(Cell)))) {
    if (!cells_) throw std::bad_alloc();
  }
  ~EventQueue() { unmapPages(cells_, capacity * sizeof(Cell)); }
  EventQueue(const EventQueue&) = delete;
  EventQueue& operator=(const EventQueue&) = delete;

  /// False if there is no room. Samples leave some for the other kinds.
  bool push(const Event& event) noexcept {
    const std::uint64_t room = event.kind == EventKind::Timed ? capacity * 3 / 4 : capacity;
    std::uint64_t position = pushed_.load();
    do {
      if (position >= popped_.load() + room) return false;
    } while (!pushed_.compare_exchange_weak(position, position + 1));
    Cell& cell = cells_[position % capacity];
    cell.event = event;
    std::atomic_ref(cell.filled).store(position + 1, std::memory_order_release);
    return true;
  }

  std::optional<Event> pop() {
    const std::uint64_t position = popped_.load();
    Cell& cell = cells_[position % capacity];
    if (std::atomic_ref(cell.filled).load(std::memory_order_acquire) != position + 1)
      return std::nullopt;
    const Event event = cell.event;
    popped_.store(position + 1);
    return event;
  }

  [[nodiscard]] bool empty() const { return pushed_.load() == popped_.load(); }

  static constexpr std::uint64_t capacity = 8192;

private:
  struct Cell {
    std::uint64_t filled; ///< One more than the position of the event in it.
    Event event;
  };

  Cell* cells_;
  std::atomic<std::uint64_t> pushed_ = 0;
  std::atomic<std::uint64_t> popped_ = 0;
};

} // namespace loopswap::dispatch
