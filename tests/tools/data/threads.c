// Each phase takes the same processor time on each thread or rank that runs it.
#include <time.h>
#ifdef RANKS
#include <mpi.h>
#endif

enum { Count = 1 << 18 };
double values[Count];
int count = Count;

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

__attribute__((noinline)) double settle(double x) { return 1 / (2 + 1 / (3 + 1 / (4 + x))); }

void alone(int n) {
  for (int i = 0; i < n; i++) // alone
    values[i] = settle(values[i]);
}

void together(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) // together
    values[i] = 1 / (2 + 1 / (3 + 1 / (4 + values[i])));
}

static void repeat(void (*volatile phase)(int)) {
  for (const double end = seconds() + 0.2; seconds() < end;) phase(count);
}

int main(void) {
  int rank = 0;
#ifdef RANKS
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  repeat(together);
  if (rank == 0) repeat(alone);
#ifdef RANKS
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
#endif
}
