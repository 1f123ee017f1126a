// Faults in the kernel, and prints the stack from its handler, as each of two unwinders finds it.
// Then it prints the file and the offset of the fault.
#define _GNU_SOURCE
#include "grid.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

// A build with exported winners has no runtime.
__attribute__((weak)) int loopswap_wait_settled(double seconds);

static void show(void* address) {
  Dl_info place;
  if (dladdr(address, &place) && place.dli_sname) printf(" %s", place.dli_sname);
}

static _Unwind_Reason_Code showFrame(struct _Unwind_Context* frame, void* unused) {
  show((void*)_Unwind_GetIP(frame));
  return _URC_NO_REASON;
}

static void onFault(int signal) {
  void* frames[64];
  const int count = backtrace(frames, 64);
  for (int frame = 0; frame < count; frame++) show(frames[frame]);
  puts("");
  _Unwind_Backtrace(showFrame, 0);
  puts("");
  // The handler and the signal trampoline come before the instruction that faulted.
  Dl_info place;
  if (dladdr(frames[2], &place))
    printf("%s\n%#tx\n", place.dli_fname, (char*)frames[2] - (char*)place.dli_fbase);
  fflush(stdout);
  _exit(0);
}

int main(int argc, char** argv) {
  // With an argument, it runs until the search has ended, so that the store has a winner.
  // A late start leaves the kernel too small a share of the run to be tuned unasked.
  if (argc > 1) usleep(800000);
  for (int call = 0; call < 20 || (argc > 1 && loopswap_wait_settled(0) != 0); call++) kernel(size);
  if (argc > 1) return 0;
  signal(SIGSEGV, onFault);
  mprotect(grid[side / 2], 65536, PROT_NONE);
  kernel(size);
  return 1;
}
