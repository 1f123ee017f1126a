#include "preempt.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

static char* protectedPages;
static size_t protectedBytes;
static void* workArgument;
/* Several threads of a parallel variant may fault at once, and only one takes the work. */
static Work* _Atomic pendingWork;

void preemptAtFirstStore(char* pages, size_t bytes, Work* work, void* argument) {
  protectedPages = pages;
  protectedBytes = bytes;
  workArgument = argument;
  pendingWork = work;
  mprotect(pages, bytes, PROT_READ);
}

/* A kernel holds no lock of the C library's when it stores, so a handler may start a thread. */
static void runPendingWork(void) {
  Work* work = atomic_exchange(&pendingWork, NULL);
  if (!work) return;
  const int error = errno;
  mprotect(protectedPages, protectedBytes, PROT_READ | PROT_WRITE);
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, workArgument) != 0) abort();
  pthread_join(thread, NULL);
  errno = error;
}

int preemptIfStoreTo(const char* address) {
  if (address < protectedPages || address >= protectedPages + protectedBytes) return 0;
  runPendingWork();
  return 1;
}

void endPreemption(void) {
  runPendingWork();
  protectedBytes = 0;
}
