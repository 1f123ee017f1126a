#include "field.h"

Field slope(const Field& level, int rows, int columns) {
  Field result(level.size());
  for (int i = 1; i < rows - 1; ++i)
    for (int j = 1; j < columns - 1; ++j) {
      const int at = (i * columns) + j;
      result[at] = level[at - columns] + level[at + columns] + level[at - 1] + level[at + 1] -
                   (4 * level[at]);
    }
  return result;
}
