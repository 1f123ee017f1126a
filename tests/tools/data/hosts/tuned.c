// With an argument, calls the kernel until a variant has won. Without, calls it a few times.
#include "grid.h"

#include <dlfcn.h>
#include <locale.h>
#include <loopswap/loopswap.h>
#include <stdlib.h>

static _Atomic int swapped;
static void onSwap(const loopswap_swap_info* swap, void* user) { swapped = 1; }

int main(int argc, char** argv) {
  // In strict_allocator.c, this is the first call of a region.
  void* volatile block = malloc(8192);
  free(block);
  // Each of these makes some functions of glibc allocate that otherwise do not.
  setlocale(LC_ALL, "");
  long calls = 1;
  kernel(size);
  dlopen("./thread_locals.so", RTLD_NOW);

  if (argc > 1) loopswap_on_swap(onSwap, 0);
  for (; calls < 5 || (argc > 1 && !swapped); calls++) kernel(size);
  report(calls);
}
