/* Linked with --wrap=main, this calls a program's `main` several times in one process. A short
 * program then lasts long enough to be tuned, however busy the machine is.
 *
 * ROUNDS gives the number of calls, 1 by default. With ROUNDS=until-variant they go on until a
 * variant has run, and once more, so that the program's last calls come after tuning has begun. The
 * number is then written to the file `rounds`, for the plain build to repeat. */
#include "loopswap/loopswap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The plain build has no runtime. */
#pragma weak loopswap_list_variants
#pragma weak loopswap_wait_settled

/* The limit only turns a hang into a failure. The pause leaves the worker a processor. */
enum { mostSeconds = 300, pauseMicroseconds = 20000 };

int __real_main(int count, char** words, char** variables);

static void countCalls(const loopswap_variant_info* variant, void* calls) {
  if (variant->variant != 0) *(uint64_t*)calls += variant->calls;
}

static int variantHasRun(void) {
  /* A program that asks this is tuned however little of its time its loops take. */
  loopswap_wait_settled(0);
  uint64_t calls = 0;
  loopswap_list_variants(countCalls, &calls);
  return calls > 0;
}

static int repeatUntilVariant(int count, char** words, char** variables) {
  const time_t start = time(NULL);
  int rounds = 0;
  for (int isLast = 0; !isLast; ++rounds) {
    if (time(NULL) - start > mostSeconds) {
      fprintf(stderr, "no variant ran in %d rounds\n", rounds);
      return 1;
    }
    isLast = rounds > 0 && variantHasRun();
    const int status = __real_main(count, words, variables);
    if (status != 0) return status;
    usleep(pauseMicroseconds);
  }
  FILE* file = fopen("rounds", "w");
  return file == NULL || fprintf(file, "%d", rounds) < 0 || fclose(file) != 0;
}

int __wrap_main(int count, char** words, char** variables) {
  const char* rounds = getenv("ROUNDS");
  if (rounds != NULL && strcmp(rounds, "until-variant") == 0)
    return repeatUntilVariant(count, words, variables);
  int status = 0;
  for (int left = rounds != NULL ? atoi(rounds) : 1; left > 0 && status == 0; --left)
    status = __real_main(count, words, variables);
  return status;
}
