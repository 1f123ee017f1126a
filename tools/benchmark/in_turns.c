/* Follows a workload whose `main` was renamed. With no argument it is that workload. Otherwise it
   calls the kernel for that many seconds, and then takes one turn for each number in its input:
   it warms up for so long, and prints the mean time of a call and the hash. */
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
  for (double warm_up; fflush(stdout) == 0 && scanf("%lf", &warm_up) == 1;) {
    mean_call_ms(warm_up); /* The others have taken the caches. */
    const double ms = mean_call_ms(0.006);
    printf("%f %016llx\n", ms, (unsigned long long)hash_output());
  }
  return 0;
}
