#pragma once

#include <vector>

using Field = std::vector<double>;

Field slope(const Field& level, int rows, int columns);
Field limited(const Field& flow, double limit);
Field weighted(const Field& flow, const Field& weight);
