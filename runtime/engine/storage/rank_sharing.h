// One shape's part in a search that MPI ranks share. Each rank tries every n-th candidate. When the
// application has them exchange their entries, each takes the best winner and all measurements.
#pragma once

#include "runtime/engine/search/live_search.h"
#include "runtime/engine/storage/store_synchronizer.h"

namespace loopswap::engine {

class RankSharing {
public:
  RankSharing(Context& context, const ShapeRecord& record, VariantTable& variants, Timings& timings,
              ShapeProgress& progress, ShapeJobs& jobs, CrossRunStep& crossRun,
              LiveSearch& liveSearch, StoreSynchronizer& store)
      : context_(context), record_(record), variants_(variants), timings_(timings),
        progress_(progress), jobs_(jobs), crossRun_(crossRun), liveSearch_(liveSearch),
        store_(store) {}

  /// Searches only every `count`th candidate, from `index`.
  void divide(std::size_t index, std::size_t count);
  /// Takes in what all ranks with this shape know. This process is `rank`. Returns false if the
  /// entry is of another shape.
  bool learn(const store::Entry& pooled, std::uint32_t rank);
  /// Whether other ranks may still be searching their shares.
  [[nodiscard]] bool peersAreSearching() const { return peersAreSearching_; }

private:
  void adoptWinner(const protocol::CompiledVariant& winner);

  Context& context_;
  const ShapeRecord& record_;
  VariantTable& variants_;
  Timings& timings_;
  ShapeProgress& progress_;
  ShapeJobs& jobs_;
  CrossRunStep& crossRun_;
  LiveSearch& liveSearch_;
  StoreSynchronizer& store_;
  bool peersAreSearching_ = false;
};

} // namespace loopswap::engine
