/* Lets a benchmark drive the workload whose source is named by WORKLOAD. */
#define main workload_main
#include WORKLOAD
#undef main

void workload_setup(void) { setup(); }
void workload_reset(void) { reset(); }
void workload_call(void) { call(); }
uint64_t workload_hash(void) { return hash_output(); }
