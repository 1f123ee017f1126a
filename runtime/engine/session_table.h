// The sessions of a process. It opens one when a shape first needs it, starts it from a pin or from
// what the store knows, and carries entries between all sessions and the store or other ranks.
#pragma once

#include "runtime/engine/jobs/job_scheduler.h"
#include "runtime/engine/region_table.h"
#include "runtime/engine/session.h"
#include "runtime/engine/storage/store_cache.h"

namespace loopswap::engine {

class SessionTable {
public:
  SessionTable(Context& context, RegionTable& regions, StoreCache& store, JobScheduler& scheduler)
      : context_(context), regions_(regions), store_(store), scheduler_(scheduler) {}

  /// Gives the event to its shape's session, which it may open. Returns that session, or null.
  Session* handle(const dispatch::Event& event);

  /// In the order in which they were opened.
  [[nodiscard]] const std::vector<std::unique_ptr<Session>>& all() const { return sessions_; }
  [[nodiscard]] std::vector<Session*> hottestFirst() const;

  void saveChanges(StoreSynchronizer::Occasion occasion);
  /// A rank that gets no worker of its own takes the winners that another has stored meanwhile.
  void restoreWinnersOfOtherRanks();
  /// See `Engine::share` and `Engine::learn`.
  std::vector<store::Entry> share(std::uint32_t rank);
  void learn(const std::vector<store::Entry>& pooled, std::uint32_t rank, std::uint32_t rankCount);

private:
  using Entries = std::vector<const store::Entry*>;

  Session* openIfWanted(const dispatch::Event& event);
  Session& openAtFirstCall(const dispatch::Event& event, const Pin* pin);
  Session& openOnStoredObjects(const dispatch::Event& event, const Entries& stored);
  Session* openWithoutObject(const dispatch::Event& event, const store::Key& key,
                             const Entries& stored);
  Session& open(dispatch::Shape& shape, const dispatch::Event& event);

  Context& context_;
  RegionTable& regions_;
  StoreCache& store_;
  JobScheduler& scheduler_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::map<const dispatch::Shape*, Session*> sessionOf_;
  bool limitReported_ = false;
  Nanoseconds nextStoreRead_ = 0;
  /// Until ranks have compared their shapes, each assumes that all have the same.
  std::uint32_t rank_ = 0;
  std::uint32_t rankCount_ = 1;
};

} // namespace loopswap::engine
