// Calls a region too briefly for it to be hot, and then does what only a process with one thread
// can.
#define _GNU_SOURCE
#include "grid.h"

#include <sched.h>
#include <sys/single_threaded.h>

#ifndef CALLS
#define CALLS 10
#endif

int main(void) {
  for (int call = 0; call < CALLS; call++) kernel(size / 64);
  // The fast paths of stdio, malloc and shared_ptr depend on this flag.
  if (!__libc_single_threaded) return puts("there has been a second thread"), 1;
  // This has the same condition as CLONE_NEWUSER, and needs no privilege.
  if (unshare(CLONE_THREAD) != 0) return perror("unshare"), 1;
  puts("ok");
}
