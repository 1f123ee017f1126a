/* Nests inside parallel regions, run by several threads at once. */
#include "check.h"

#include <omp.h>

KERNEL void k_parallel_for(int n, const double* b, double* a) {
#pragma omp parallel for num_threads(3) // expect: region n=size omp_lb=bound omp_ub=bound vectorized
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[j * n + i] += b[i * n + j];
}

KERNEL void k_columns_by_thread(int n, const double* b, double* a) {
#pragma omp parallel for num_threads(3) // expect: region omp_lb=bound
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i * n + j] = b[i * n + j + 1] + b[(i + 1) * n + j];
}

KERNEL void k_shared_scalar(int n, double s, const double* b, double* a) {
#pragma omp parallel for num_threads(3) // expect: region s=data vectorized
  for (int i = 0; i < n; i++)
    if (b[i] > 0) a[i] *= s;
}

KERNEL void k_shared_gather(int n, const int32_t* at, const double* b, double* a) {
#pragma omp parallel for num_threads(3) // expect: region vectorized
  for (int i = 0; i < n; i++) a[i] += b[at[i]];
}

KERNEL void k_orphaned(int n, double* a) {
#pragma omp for // expect: region omp_lb=bound vectorized
  for (int i = 0; i < n; i++) a[i] *= 1.1;
}

KERNEL void k_dynamic(int n, double* a) {
#pragma omp parallel for schedule(dynamic, 100) num_threads(3) // expect: region omp_lb=bound
  for (int i = 0; i < n; i++) a[i] -= i;
}

KERNEL void k_chunked(int n, double* a) {
#pragma omp parallel for schedule(static, 64) num_threads(3) // expect: region omp_ub=bound
  for (int i = 0; i < n; i++) a[i] -= i;
}

KERNEL void k_collapsed(int n, double* a) {
#pragma omp parallel for collapse(2) num_threads(3) // expect: region
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[j * n + i] += i - j;
}

KERNEL long k_reduction(int n, const int32_t* x) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(3) // expect: region
  for (int i = 0; i < n; i++) sum += x[i];
  return sum;
}

KERNEL void k_split_by_hand(int n, double* a) {
#pragma omp parallel num_threads(3)
  {
    const int first = omp_get_thread_num() * n / 3, last = (omp_get_thread_num() + 1) * n / 3;
    for (int i = first; i < last; i++) a[i] += 4; // expect: region no:size vectorized
  }
}

KERNEL void k_simd(int n, const double* b, double* a) {
#pragma omp simd // expect: region n=size vectorized
  for (int i = 0; i < n; i++) a[i] += b[i] * b[i];
}

KERNEL float k_simd_sum(int n, const float* f) {
  float sum = 0;
#pragma omp simd reduction(+ : sum) // expect: stays SIMD pragma
  for (int i = 0; i < n; i++) sum += f[i];
  return sum;
}

KERNEL void k_simd_sum_in_memory(int n, const double* restrict a, double* restrict c) {
  for (int j = 0; j < n; j++) { // expect: stays SIMD pragma
#pragma clang loop vectorize(enable)
    for (int i = 0; i < n; i++) c[j] += a[i * n + j];
  }
}

KERNEL double k_simd_sum_around_a_loop(int n, const double* a) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) // expect: stays SIMD pragma
  for (int i = 0; i < n; i++)
    for (int d = 0; d < 2; d++) sum += a[2 * i + d];
  return sum;
}

KERNEL double k_simd_sum_beside_a_free_one(int n, const double* restrict a, double* restrict c) {
  double sum = 0;
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) { // expect: stays SIMD pragma
    sum += a[i];
    {
#pragma clang fp reassociate(on)
      c[i] = a[i] * 3;
    }
  }
  return sum;
}

KERNEL void k_simd_steps(int n, double step, double* a) {
#pragma clang loop vectorize(enable)
  for (int i = 1; i < n; i++) a[i] = a[i - 1] + step; // expect: stays SIMD pragma
}

KERNEL void k_simd_around_a_sum(int n, const double* restrict a, double* restrict c) {
#pragma omp simd // expect: region vectorized
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int d = 0; d < 3; d++) sum += a[3 * i + d];
    c[i] = sum;
  }
}

KERNEL void k_task(int n, double* a) {
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task
  for (int i = 0; i < n; i++) a[i] /= 3; // expect: region vectorized
}

static void orphanage(int n) {
#pragma omp parallel num_threads(3)
  k_orphaned(n, data.a);
}

int main(void) {
  const int n = hidden(37), many = hidden(1003);
  CHECK(k_parallel_for(n, data.b, data.a));
  CHECK(k_columns_by_thread(n, data.b, data.a));
  CHECK(k_shared_scalar(many, 0.3, data.b, data.a));
  CHECK(k_shared_gather(many, data.x, data.b, data.a));
  CHECK(orphanage(many));
  CHECK(k_dynamic(many, data.a));
  CHECK(k_chunked(many, data.a));
  CHECK(k_collapsed(n, data.a));
  CHECK_VALUE(k_reduction(many, data.x));
  CHECK(k_split_by_hand(many, data.a));
  CHECK(k_simd(many, data.b, data.a));
  CHECK_VALUE(k_simd_sum(many, data.f));
  CHECK(k_simd_sum_in_memory(n, data.a, data.c));
  CHECK_VALUE(k_simd_sum_around_a_loop(many, data.a));
  CHECK_VALUE(k_simd_sum_beside_a_free_one(many, data.a, data.c));
  CHECK(k_simd_steps(many, 0.1, data.a));
  CHECK(k_simd_around_a_sum(many, data.a, data.c));
  CHECK(k_task(many, data.a));
  return 0;
}
