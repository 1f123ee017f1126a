#include "runtime/engine/context/context.h"

#include <limits>

namespace loopswap::engine {
namespace {

Nanoseconds clockCostNs(dispatch::Host& host) {
  Nanoseconds least = std::numeric_limits<Nanoseconds>::max();
  for (int trial = 0; trial < 16; ++trial) {
    const Nanoseconds start = host.now();
    least = std::min(least, host.now() - start);
  }
  return least;
}

} // namespace

Context::Context(const Parts& parts, Config config, NodeInfo node, Nanoseconds origin)
    : Parts(parts), config(std::move(config)), node(std::move(node)), origin(origin),
      clockNs(clockCostNs(host)), code(linker, dispatcher.hazardSlots()),
      trace([this] { return host.now(); }, origin), budget(this->config.budgetShare) {}

void Context::warn(const std::string& topic, const std::string& text,
                   std::optional<trace::ShapeId> shape) {
  if (std::exchange(lastWarning_, text) != text) trace.note("warning", text, shape);
  if (topics_.insert(topic).second) complain(text);
}

} // namespace loopswap::engine
