#include "field.h"

#include <algorithm>

Field limited(const Field& flow, double limit) {
  Field result(flow.size());
  for (std::size_t at = 0; at < flow.size(); ++at) result[at] = std::min(flow[at], limit);
  return result;
}

Field weighted(const Field& flow, const Field& weight) {
  Field result(flow.size());
  for (std::size_t at = 0; at < flow.size(); ++at) result[at] = flow[at] * weight[at];
  return result;
}
