// Divides the budget of `loopswap tune` among the shapes of a program. The search goes in turns,
// and in each turn one shape has one batch of schedules planned, compiled and timed. There is one
// queue, ordered by the time that a turn is expected to save the program for each second that it
// takes. Every shape has its first turn before any has a second, and the finals come last.
//
// The scheduler reads no clock and runs nothing, so it is tested on simulated times.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace loopswap::tuner {

/// What is known of a shape before the search.
struct ShapeProfile {
  /// The time of all its calls in the program, in any unit that the shapes share.
  double weight = 1;
  /// The time of one call of the original, or 0 if it is unknown.
  double callNs = 0;
  std::uint64_t dataBytes = 0;
  /// How many batches earlier runs have timed, and their best time over the original's.
  unsigned storedTurns = 0;
  double storedRatio = 1;
};

struct ShapeTurn {
  std::size_t shape = 0;
  /// In its final, a shape's best variants are timed against each other. It has no later turn.
  bool isFinal = false;
  /// Whatever still runs after this long is suspended or stopped.
  double limitNs = 0;
  /// Once a variant has been timed, no other is begun after this long. It is at most `limitNs`.
  double targetNs = 0;
  /// The shape's share of the whole budget, which says how many samples it can afford.
  double shareNs = 0;
  /// These shapes must first give up their data and their worker, to make room.
  std::vector<std::size_t> toClose;
};

struct TurnReport {
  enum class Ending : std::uint8_t {
    Done,
    OutOfTime, ///< It reached its limit before it had timed a variant.
    Compiled,  ///< It reached its limit while compiling, but has a variant that only needs timing.
    Exhausted, ///< There are no more schedules.
    Failed     ///< The shape cannot be tuned, and is closed.
  };

  Ending ending = Ending::Done;
  double tookNs = 0;
  /// The part of that time which went to loading the data and learning the right results.
  double openingNs = 0;
  bool timedAVariant = false;
  /// The best time so far over the original's.
  double ratio = 1;
  /// What the shortest final would take, or 0 if there is nothing for a final to decide.
  double finalNs = 0;
};

class SearchScheduler {
public:
  /// Even with a smaller budget, the search may take this long to time its first variant.
  static constexpr double firstVariantNs = 10e9;

  /// The open shapes may take `memoryBytes` together. One alone may take more.
  SearchScheduler(const std::vector<ShapeProfile>& shapes, double budgetNs,
                  std::uint64_t memoryBytes);

  /// The turn to take when `elapsedNs` of the budget are spent, or none if the search is over.
  std::optional<ShapeTurn> next(double elapsedNs);
  /// Call this after each turn.
  void record(const ShapeTurn& turn, const TurnReport& report);

private:
  struct ShapeState {
    double weight = 0;
    std::uint64_t openBytes = 0;
    /// The expected time of opening it, and of a turn once it is open.
    double openingNs = 0;
    double turnNs = 0;
    double finalNs = 0;
    double callNs = 0;
    /// The time of the turns that have run out of time since it last timed a variant.
    double cutShortNs = 0;
    double ratio = 1;
    /// The share of its time that its last turn saved.
    double lastGain = 0;
    unsigned turns = 0;
    bool awaitsFirstTurn = false;
    bool wasCutShort = false;
    bool searches = true;
    bool isOpen = false;

    [[nodiscard]] double costNs(bool ofFinal) const;
    /// The expected saving for each nanosecond of the turn.
    [[nodiscard]] double value(bool ofFinal) const;
  };

  [[nodiscard]] std::optional<ShapeTurn> nextSearch(double availableNs, bool firstTurns) const;
  [[nodiscard]] std::optional<ShapeTurn> nextFinal(double availableNs) const;
  [[nodiscard]] double reserveForFinalsNs() const;
  std::vector<std::size_t> makeRoomFor(std::size_t shape);

  std::vector<ShapeState> shapes_;
  double budgetNs_;
  std::uint64_t memoryBytes_;
  double totalWeight_ = 0;
  bool timedAVariant_ = false;
};

} // namespace loopswap::tuner
