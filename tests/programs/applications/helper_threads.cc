// What an application may do around a loop that runs on helper threads. The argument says which.
#include <tbb/parallel_for.h>

#include <sys/mman.h>

#include <cfenv>
#include <csignal>
#include <cstdio>
#include <string>

namespace {

constexpr int size = 512;
constexpr int rounds = 40;
constexpr std::size_t bytes = sizeof(double) * size * size;
thread_local double work[size * size];

// Squaring the large values would overflow.
[[gnu::noinline]] void kernel(int n, const double* a, double* b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (a[i * n + j] < 1e100) b[i * n + j] += a[i * n + j] * a[i * n + j];
}

[[gnu::noinline]] void kernelOfThread(int n, const double* a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) work[i * n + j] += a[i * n + j];
}

double* mapped() {
  return static_cast<double*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void makeWritable(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const auto page = reinterpret_cast<std::uintptr_t>(fault->si_addr) / 4096 * 4096;
  mprotect(reinterpret_cast<void*>(page), 4096, PROT_READ | PROT_WRITE);
}

} // namespace

int main(int /*argc*/, char** argv) {
  const std::string scenario = argv[1];
  const volatile int n = size;
  double* a = mapped();
  double* b = mapped();
  for (int i = 0; i < size * size; i++) a[i] = i % 2 ? 1e300 : 1;
  struct sigaction action{};
  action.sa_sigaction = makeWritable;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);

  for (int round = 0; round < rounds; round++) {
    if (scenario == "tracks-writes") mprotect(b, bytes, PROT_READ);
    if (scenario == "traps-midway" && round == rounds / 2) feenableexcept(FE_OVERFLOW);
    if (scenario == "has-own-tbb")
      tbb::parallel_for(0, 4, [&](int part) {
        kernel(n / 2, a + part * size * size / 4, b + part * size * size / 4);
      });
    else if (scenario == "has-thread-locals")
      kernelOfThread(n, a);
    else
      kernel(n, a, b);
  }
  volatile long double sum = 0;
  for (int i = 0; i < size * size; i += 2) sum = sum + b[i] + work[i];
  std::printf("%.0Lf\n", sum);
}
