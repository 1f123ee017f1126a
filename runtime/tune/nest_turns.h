// The order in which one shape of an outer region and the regions inside it are tuned.
//
// The outer nest goes first, since its variants can do all that the inner ones can, and more. If it
// is refused, takes long to plan or gains little, the inner nests get one turn, in which its calls
// run the original. Its variants must then beat that original with the tuned nests in it. From then
// on, the inner searches continue for as long as the original is the outer winner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace loopswap::tune {

/// How far the outer shape's search has come.
struct OuterSearch {
  /// Its analysis is still to come, and may hold up the worker for seconds.
  bool isLarge = false;
  /// It was refused, promises nothing, is over, or is not made at all.
  bool hasEnded = false;
  bool runsVariant = false;
  /// That of the variant over the original, if this run has compared them.
  std::optional<double> speedup;
  std::size_t results = 0; ///< The comparisons that were decided.
  double workerNs = 0;
  /// How long a call takes, or how long the first has taken so far.
  double callNs = 0;
};

class NestTurns {
public:
  /// `innerIsUntuned` says that a hot inner shape has not had its first few variants compared.
  void advance(const OuterSearch& outer, bool innerIsUntuned, double nowNs);

  [[nodiscard]] bool outerWaits() const { return stage_ == Stage::InnerAlone; }
  [[nodiscard]] bool innerMaySearch() const {
    return stage_ == Stage::InnerAlone || (stage_ == Stage::Both && !outerRunsVariant_);
  }

private:
  enum class Stage : std::uint8_t { OuterAlone, InnerAlone, Both };

  Stage stage_ = Stage::OuterAlone;
  std::optional<double> innerWaitsSinceNs_;
  double innerStartNs_ = 0;
  bool outerRunsVariant_ = false;
};

} // namespace loopswap::tune
