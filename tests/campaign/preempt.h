/* Makes two threads overlap in the same way on every run. One is stopped just before a store, with
 * whatever it has loaded by then, and the other does all its work in the meantime. */
#ifndef LOOPSWAP_TESTS_PREEMPT_H
#define LOOPSWAP_TESTS_PREEMPT_H

#include <stddef.h>

typedef void* Work(void* argument);

/* The first store to these pages will wait until another thread has done the work. */
void preemptAtFirstStore(char* pages, size_t bytes, Work* work, void* argument);
/* For the handler of SIGSEGV. Returns whether the fault was such a store, which may now be made. */
int preemptIfStoreTo(const char* address);
/* Has the work done now, unless a store has set it off. */
void endPreemption(void);

#endif
