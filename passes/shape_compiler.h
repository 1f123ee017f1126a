// The compiler as the worker sees it: one shape of one region, from bitcode to objects. The shape
// is raised and analysed once. The planner then proposes schedules for that tree, and each schedule
// that the runtime asks for goes through the passes of pipeline.h. Only the planner keeps state.
#pragma once

#include "protocol/messages.h"

#include <memory>

namespace loopswap {

struct PreparedTree;
struct Target;

/// Every method may be called from several threads at once. Failures are thrown as `Error`.
class ShapeCompiler {
public:
  /// Raises and analyses the region. A region that cannot be optimized is a refusal in the
  /// description, not a failure.
  explicit ShapeCompiler(const protocol::ShapeRequest& request);
  ShapeCompiler(const protocol::ShapeRequest& request, const Target& target);
  ~ShapeCompiler();

  [[nodiscard]] const protocol::ShapeDescription& description() const;
  /// Means nothing if the description is a refusal.
  [[nodiscard]] const PreparedTree& prepared() const;
  /// Call with no measurements first, then with all of them whenever more candidates are wanted.
  /// The last three are as in `protocol::Job`.
  protocol::Proposal propose(const std::vector<protocol::Measurement>& measurements,
                             protocol::SearchDepth depth = protocol::SearchDepth::Live,
                             double planningNs = 0, double originalNs = 0);
  /// Any schedule may be given. One that is not legal is refused here, even if it was proposed.
  [[nodiscard]] protocol::CompiledVariant compile(const std::string& schedule) const;
  [[nodiscard]] protocol::Simulation
  simulate(const std::string& schedule,
           const std::vector<protocol::DataCopy>& indexData = {}) const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace loopswap
