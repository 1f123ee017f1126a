/* Where sizes, arrays and scalars live. */
#include "check.h"

#include <sys/mman.h>
#include <unistd.h>

struct matrix {
  int rows, columns;
  double* cells;
};

KERNEL void k_struct_sizes(struct matrix* m) {
  for (int j = 0; j < m->columns; j++) // expect: region m.rows=size m.columns=size vectorized
    for (int i = 0; i < m->rows; i++) m->cells[i * m->columns + j] *= 3;
}

struct level {
  struct matrix* grid;
};

KERNEL void k_chain(const struct level* level) {
  for (int i = 0; i < level->grid->rows; i++) // expect: region level.grid.rows=size vectorized
    level->grid->cells[i] += i;
}

/* The first iteration never looks at `m`, and no other load shows that it is there. */
KERNEL void k_triangle(int n, const struct matrix* m) {
  for (int i = 0; i < n; i++) // expect: region m.cells=pointer
    for (int j = 0; j < i; j++) m->cells[i * n + j] += 1;
}

KERNEL void k_null_if_unused(int n, int scaled, const struct matrix* m, double* a) {
  for (int i = 0; i < n; i++) { // expect: region m.cells=pointer scaled=size
    a[i] += 1;
    if (scaled) a[i] *= m->cells[i];
  }
}

KERNEL void k_null_if_empty(int n, int depth, const struct matrix* m, double* a) {
  for (int i = 0; i < n; i++) { // expect: region m.cells=pointer
    a[i] = 1;
    for (int k = 0; k < depth; k++) a[i] += m->cells[k];
  }
}

/* Only the data says whether m->cells is read, and it may lie on a page that is not there. */
KERNEL void k_page_edge(const struct matrix* m, const int32_t* x, double* a) {
  for (int i = 0; i < m->rows; i++) // expect: region m.cells=pointer sometimes-original
    if (x[i] < 0) a[i] = m->cells[i];
    else a[i] += 2;
}

KERNEL void k_bound_overwritten(const int32_t* n, int32_t* x) {
  for (int i = 0; i < *n; i++) // expect: region n=size sometimes-original overwrites-size
    x[i] = 50;
}

int extent;
static int pitch;
static double total;
_Thread_local int threadExtent;
_Thread_local double threadScratch[64];

KERNEL void k_globals(void) {
  for (int i = 0; i < extent; i++) // expect: region extent=size pitch=size vectorized
    for (int j = 0; j < extent; j++) data.a[j * pitch + i] += data.b[j * pitch + i];
}

KERNEL double k_static_sum(int n) {
  for (int i = 0; i < n; i++) // expect: region total=data
    if (data.x[i] > 500) total += data.a[i];
  return total;
}

KERNEL double k_thread_locals(const double* a) {
  for (int i = 0; i < threadExtent; i++) threadScratch[i] += a[i]; // expect: region vectorized
  return threadScratch[3];
}

KERNEL void k_private_array(int n, const double* a, double* c) {
  for (int i = 0; i < n; i++) { // expect: region no:window vectorized
    double window[4];
    for (int s = 0; s < 4; s++) window[s] = a[i + s] * (s + 1);
    c[i] = window[0] - window[1] + window[2] * window[3];
  }
}

KERNEL double k_shadowed_array(int n, const int32_t* x, const double* a) {
  double bins[8] = {1, 2};
  for (int i = 0; i < n; i++) bins[x[i] & 7] += a[i]; // expect: region bins=pointer
  return bins[0] - bins[7];
}

/* Only the nest touches `kept`, but each run of it reads what the last one left. */
KERNEL void k_array_kept_between_runs(int n, double* a) {
  double kept[4];
  for (int pass = 0; pass < 3; pass++) { // expect: stays calls printf
    for (int i = 0; i < n; i++) {        // expect: region kept=pointer
      if (pass > 0) a[i] += kept[i & 3];
      kept[i & 3] = a[i] / 2;
    }
    printf("pass %d\n", pass);
  }
}

KERNEL double k_array_read_on_exit(int n, const double* a) {
  for (int i = 0; i < n; i++) { // expect: region
    double pair[2];
    for (int s = 0; s < 2; s++) pair[s] = a[i + s];
    if (pair[i & 1] > 0.99) return printf("%a\n", pair[(i + 1) & 1]);
  }
  return 0;
}

KERNEL void k_constant_table(int n, const double* a, double* c) {
  static const double weights[3] = {0.25, 0.5, 0.125};
  for (int i = 0; i < n; i++) // expect: region vectorized
    for (int k = 0; k < 3; k++) c[i] += weights[k] * a[i + k];
}

KERNEL void k_row_pointers(int n, double** rows) {
  for (int j = 0; j < n; j++) // expect: region rows=pointer
    for (int i = 0; i < n; i++) rows[i][j] += i;
}

struct particle {
  double position, speed;
  float mass;
  int32_t tag;
};

KERNEL void k_structs(int n, struct particle* p) {
  for (int i = 0; i < n; i++) p[i].position += 0.25 * p[i].speed; // expect: region vectorized
}

KERNEL void k_struct_copies(int n, struct particle* to, const struct particle* from) {
  for (int i = 0; i < n; i++) { // expect: region
    to[i] = from[n - 1 - i];
    memset(&to[i].speed, 0, sizeof to[i].speed);
  }
}

/* For all the compiler knows, the memset changes each size and pointer that is loaded after it. */
KERNEL void k_chain_after_memset(int n, double* sums, const struct level* level) {
  for (int i = 0; i < n; i++) { // expect: region level.grid.columns=size vectorized
    memset(sums + 32 * i, 0, 32 * sizeof *sums);
    for (int j = 0; j < level->grid->columns; j++) sums[32 * i + j] += level->grid->cells[i + j];
  }
}

/* Here it does clear a pointer, which leads nowhere before that. */
KERNEL void k_pointer_cleared(int n, void* cleared, const struct level* level, double* a) {
  for (int i = 0; i < n; i++) { // expect: region level.grid.rows=size sometimes-original
    memset(cleared, 0, sizeof *level);
    if (level->grid != NULL)
      for (int j = 0; j < level->grid->rows; j++) a[j] += i;
  }
}

/* The scatter's range is unknown, but only the memset could reach a size. */
KERNEL void k_scatter_after_memset(const struct matrix* m, double* row, const int32_t* at) {
  for (int i = 0; i < m->rows; i++) { // expect: region m.rows=size
    memset(row, 0, m->columns * sizeof *row);
    for (int j = 0; j < m->columns; j++) row[j] += i * j;
    for (int j = 0; j < m->columns; j++)
      if (row[j] > 9) m->cells[at[at[j]]] += row[j];
  }
}

KERNEL void k_scatter(int n, const int32_t* at, double* a, const double* b) {
  for (int i = 0; i < n; i++) a[at[i]] += b[i]; // expect: region
}

KERNEL void k_variable_length(int n, int m, double a[n][m]) {
  for (int j = 0; j < m; j++) // expect: region n=size m=size vectorized
    for (int i = 1; i < n; i++) a[i][j] += a[i - 1][j];
}

KERNEL uint32_t k_random(int n, uint32_t seed, double* a) {
  for (int i = 0; i < n; i++) { // expect: region seed=data
    seed = seed * 69069u + 1u;
    if (seed >> 31) a[seed >> 22] += 1;
  }
  return seed;
}

KERNEL void k_extreme_bounds(int n, const int64_t* restrict ends, double* restrict a) {
  for (int i = 0; i < n; i++) // expect: region vectorized
    for (int64_t k = ends[i]; k < ends[i + 1]; k++) a[k] = a[k] * 0.5 + i;
}

/* A matrix whose sizes end one page and whose pointer would start the next, which is unmapped. */
static struct matrix* cutShort(int rows) {
  const long page = sysconf(_SC_PAGESIZE);
  char* pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_NONE);
  struct matrix* m = (struct matrix*)(pages + page - offsetof(struct matrix, cells));
  m->rows = rows;
  return m;
}

int main(void) {
  const int n = hidden(37), many = hidden(1003);
  _Alignas(16) struct matrix m = {n, hidden(29), data.b};
  struct level level = {&m};
  double* rows[37];
  for (int i = 0; i < n; i++) rows[i] = data.a + 40 * (i * 7 % n);
  extent = n, pitch = hidden(41), threadExtent = hidden(61);

  const int64_t ends[] = {0, 90, INT64_MIN, INT64_MIN, INT64_MIN};
  const int64_t falling[] = {INT64_MAX, 5, 70};

  CHECK(k_extreme_bounds(round < 3 ? 4 : 2, round < 3 ? ends : falling, data.a));
  CHECK(k_struct_sizes(&m));
  CHECK(k_chain(&level));
  CHECK(k_triangle(n, &m));
  CHECK(k_null_if_unused(many, round < 3, round < 3 ? &m : NULL, data.a));
  CHECK(k_null_if_empty(many, round < 3 ? 4 : 0, round < 3 ? &m : NULL, data.a));
  CHECK(k_page_edge(round < 3 ? &m : cutShort(n), data.x, data.a));
  CHECK(data.x[9] = data.y[9] = many, k_bound_overwritten(round < 3 ? data.y + 9 : data.x + 9, data.x));
  CHECK(k_globals());
  CHECK_VALUE(k_static_sum(many));
  CHECK_VALUE(k_thread_locals(data.a));
  CHECK(k_private_array(many, data.a, data.c));
  CHECK_VALUE(k_shadowed_array(many, data.x, data.a));
  CHECK(k_array_kept_between_runs(many, data.a));
  CHECK_VALUE(k_array_read_on_exit(many, data.a));
  CHECK(k_constant_table(many, data.a, data.c));
  CHECK(k_row_pointers(n, rows));
  CHECK(k_structs(many, (struct particle*)data.a));
  CHECK(k_struct_copies(many, (struct particle*)data.a, (struct particle*)data.b));
  CHECK(k_chain_after_memset(n, data.a, &level));
  struct level dangling;
  CHECK(dangling.grid = round < 3 ? &m : (struct matrix*)(intptr_t)hidden(64),
        k_pointer_cleared(n, round < 3 ? (void*)data.c : &dangling, &dangling, data.a));
  CHECK(k_scatter_after_memset(&m, data.c, data.x));
  CHECK(k_scatter(many, data.x, data.a, data.b));
  CHECK(k_variable_length(n, hidden(29), (void*)data.a));
  CHECK_VALUE(k_random(many, (uint32_t)round, data.a));
  return 0;
}
