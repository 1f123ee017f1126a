// Where regions nest, an outer region and those inside its original are alternatives for the same
// code. The arbiter tells their sessions whose turn it is, by the rules of tune::NestTurns.
//
// It only directs the search. An inner region is dispatched, watched and given its stored winner
// like any other, whenever the original around it runs.
#pragma once

#include "runtime/engine/session_table.h"
#include "runtime/tune/nest_turns.h"

namespace loopswap::engine {

class NestArbiter {
public:
  NestArbiter(const Context& context, const SessionTable& sessions)
      : context_(context), sessions_(sessions) {}

  /// Returns whether the turn of any session has changed.
  bool update();
  /// Tells each outer shape how much the regions inside it have gained so far.
  void reportInnerSpeedups();

private:
  struct OuterShape {
    Session* session;
    tune::NestTurns turns;
  };
  /// A region that has inner ones.
  struct OuterRegion {
    std::vector<OuterShape> shapes;
    std::vector<Session*> inner; ///< Of the regions one level further in.
    std::vector<Session*> all;   ///< Of those at any level further in.
  };

  void addNewSessions();
  [[nodiscard]] static double innerSpeedupOf(const OuterRegion& outer);
  [[nodiscard]] SearchTurn turnOf(const Session& session) const;

  const Context& context_;
  const SessionTable& sessions_;
  std::size_t sessionsSeen_ = 0;
  std::vector<Session*> nested_; ///< Those that are outer, inner or both.
  std::map<const dispatch::Region*, OuterRegion> outerRegions_;
};

} // namespace loopswap::engine
