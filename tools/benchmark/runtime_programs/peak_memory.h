#include <stdio.h>

/* Of this program alone: getrusage would include the process that started it. 0 if unknown. */
static long peak_kilobytes(void) {
  FILE* status = fopen("/proc/self/status", "r");
  char line[256];
  long kilobytes = 0;
  while (status && fgets(line, sizeof line, status) &&
         sscanf(line, "VmHWM: %ld", &kilobytes) != 1) {
  }
  return kilobytes;
}
