/* Race-free OpenMP loops in which a condition keeps each thread away from the other's cells.
 * Compilers load such cells ahead of the condition, so a variant may see them, but must not store
 * them back.
 *
 * Nothing is left to luck. Thread 1 starts, and is stopped just before its first store by a
 * protected page. Thread 0 then does all its work, and thread 1 goes on with whatever it has
 * loaded.
 */
#include <omp.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

enum { pageBytes = 4096, rows = 64, columns = 1000, calls = 40 };

static sem_t turns[2];
static void* protectedPage;

static void awaitTurn(int thread) {
  while (sem_wait(&turns[thread]) != 0) continue;
}

static void letThreadZeroRun(int signal) {
  mprotect(protectedPage, pageBytes, PROT_READ | PROT_WRITE);
  sem_post(&turns[0]);
  awaitTurn(1);
}

/* Thread 1 must store to the page before it leaves the parallel region. */
__attribute__((noinline)) static void beginTurn(void* page) {
  if (omp_get_thread_num() == 0) return awaitTurn(0);
  protectedPage = page;
  mprotect(page, pageBytes, PROT_READ);
}

__attribute__((noinline)) static void endTurn(void) {
  if (omp_get_thread_num() == 0) sem_post(&turns[1]);
}

int marked[columns], owner[rows][columns];
float matrix[rows][columns];

/* Only thread 0 has marked columns. */
int kernelFirstMarked(int n) {
  struct {
    _Alignas(pageBytes) int first;
    float sums[columns];
  } result = {.first = -1};
#pragma omp parallel num_threads(2)
  {
    beginTurn(&result);
#pragma omp for schedule(static) nowait
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int i = 0; i < rows; i++) sum += matrix[i][j];
      result.sums[j] = sum;
      if (marked[j] && result.first < 0) result.first = j;
    }
    endTurn();
  }
  return result.first;
}

void kernelClampCell(int thread, int column, float cell[static 1]) {
  for (int i = 0; i < rows; i++)
    if (owner[i][column] == thread && *cell < 0) *cell = matrix[i][column];
}

/* The threads' cells lie side by side in every vector. Returns how many are left negative. */
int kernelClamp(int n, float* cells) {
#pragma omp parallel num_threads(2)
  {
    const int thread = omp_get_thread_num();
    beginTurn(cells);
    for (int j = 0; j < n; j++) kernelClampCell(thread, j, &cells[j]);
    endTurn();
  }
  int negative = 0;
  for (int j = 0; j < n; j++) negative += cells[j] < 0;
  return negative;
}

int main(int count, char** words) {
  static _Alignas(pageBytes) float cells[pageBytes / sizeof(float)];
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = letThreadZeroRun}, NULL);
  sem_init(&turns[0], 0, 0);
  sem_init(&turns[1], 0, 0);
  marked[7] = marked[9] = 1;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) owner[i][j] = j % 2;
  int lostFirst = 0, lostClamps = 0;
  for (int call = 0; call < calls; call++) {
    for (int j = 0; j < columns; j++) cells[j] = -1;
    lostFirst += kernelFirstMarked(columns * count) != 7;
    lostClamps += kernelClamp(columns * count, cells);
  }
  printf("%d and %d updates lost\n", lostFirst, lostClamps);
}
