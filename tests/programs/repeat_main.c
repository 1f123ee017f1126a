/* Linked with --wrap=main, this calls a program's `main` several times in one process. A short
 * program then lasts long enough to be tuned, however busy the machine is.
 *
 * ROUNDS gives the number of calls, 1 by default. With ROUNDS=until-variant they go on until a
 * variant has run, and once more, so that the program's last calls come after tuning has begun.
 * They also end if the search has finished without a variant. Their number is then written to the
 * file `rounds`, for the plain build to repeat. */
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

/* A search that has finished can be followed by another, for a shape that gets hot later. */
enum { leastSettledRounds = 3 };

int __real_main(int count, char** words, char** variables);

/* flang's `main` ends by calling this, which would exit. Output is flushed at the real exit too. */
void __wrap__FortranAProgramEndStatement(void) {}

struct Progress {
  int hasShape;
  int variantHasRun;
};

static void noteVariant(const loopswap_variant_info* variant, void* user) {
  struct Progress* progress = user;
  progress->hasShape = 1;
  if (variant->variant != 0 && variant->calls > 0) progress->variantHasRun = 1;
}

static int hasWaitedEnough(void) {
  static int settledRounds;
  struct Progress progress = {0, 0};
  loopswap_list_variants(noteVariant, &progress);
  /* A program that asks this is tuned however little of its time its loops take. */
  const int isSettled = loopswap_wait_settled(0) == LOOPSWAP_OK;
  settledRounds = progress.hasShape && isSettled ? settledRounds + 1 : 0;
  return progress.variantHasRun || settledRounds == leastSettledRounds;
}

static int repeatUntilVariant(int count, char** words, char** variables) {
  const time_t start = time(NULL);
  int rounds = 0;
  for (int isLast = 0; !isLast; ++rounds) {
    if (time(NULL) - start > mostSeconds) {
      fprintf(stderr, "no variant ran in %d rounds\n", rounds);
      return 1;
    }
    isLast = rounds > 0 && hasWaitedEnough();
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
