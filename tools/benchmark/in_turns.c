/* Follows a workload whose `main` was renamed. With no argument it is that workload. Otherwise it
   calls the kernel for that many seconds, and then takes one turn for each line of its input:
   it prints the mean time of a call, and the hash. */
#undef main

static double mean_call_ms(double duration) {
  double took = 0;
  int calls = 0;
  for (const double end = seconds() + duration; calls == 0 || seconds() < end; calls++) {
    reset();
    const double start = seconds();
    call();
    took += seconds() - start;
  }
  return 1e3 * took / calls;
}

int main(int argc, char** argv) {
  if (argc < 2) return workload_main();
  setup();
  printf("%f\n", mean_call_ms(atof(argv[1])));
  while (fflush(stdout) == 0 && getchar() == '\n') {
    mean_call_ms(0); /* The others have taken the caches. */
    const double ms = mean_call_ms(0.006);
    printf("%f %016llx\n", ms, (unsigned long long)hash_output());
  }
  return 0;
}
