/* Heat diffusion on a ring of slabs, one for each rank, with the ranks sharing the tuning.
 *
 *     loopswap cc --kernel diffuse -O3 -march=native halo_exchange.c -o halo_exchange \
 *         $(pkg-config --cflags --libs ompi-c) -lloopswap-mpi
 *     mpirun -n 4 ./halo_exchange [STEPS]
 */
#include <loopswap/loopswap_mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 256, COLUMNS = 512, STEPS_PER_SHARE = 100 };

/* It walks down the columns, as code ported from Fortran often does. */
__attribute__((noinline)) void diffuse(int rows, int columns, const double* now, double* next) {
  for (int x = 1; x < columns - 1; x++)
    for (int y = 1; y <= rows; y++) {
      const int at = y * columns + x;
      next[at] =
          0.2 * (now[at] + now[at - 1] + now[at + 1] + now[at - columns] + now[at + columns]);
    }
}

static void passRow(double* slab, int row, int to, int halo, int from) {
  MPI_Sendrecv(slab + row * COLUMNS, COLUMNS, MPI_DOUBLE, to, 0, slab + halo * COLUMNS, COLUMNS,
               MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  static double slabs[2][(ROWS + 2) * COLUMNS];
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int steps = argc > 1 ? atoi(argv[1]) : 5000;
  const int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;
  for (int at = 0; at < (ROWS + 2) * COLUMNS; at++) slabs[0][at] = (at + 31 * rank) % 97;

  for (int step = 0; step < steps; step++) {
    if (step % STEPS_PER_SHARE == 0) loopswap_mpi_share(MPI_COMM_WORLD);
    double* now = slabs[step % 2];
    passRow(now, 1, above, ROWS + 1, below);
    passRow(now, ROWS, below, 0, above);
    diffuse(ROWS, COLUMNS, now, slabs[1 - step % 2]);
  }
  loopswap_mpi_share(MPI_COMM_WORLD);

  double heat = 0, total = 0;
  for (int at = COLUMNS; at < (ROWS + 1) * COLUMNS; at++) heat += slabs[steps % 2][at];
  MPI_Reduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("total heat %.17g\n", total);
  MPI_Finalize();
}
