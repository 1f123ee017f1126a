// The sizes and the array's address are in memory, so the object completes the frame itself.
struct Grid {
  long rows;
  long columns;
  long* cells;

  void accumulate();
};

void Grid::accumulate() {
  for (long column = 0; column < columns; column++)
    for (long row = 1; row < rows; row++)
      cells[row * columns + column] += cells[(row - 1) * columns + column];
}

extern "C" void accumulate_grid(Grid* grid) { grid->accumulate(); }
