// An allocator without locks. It ends the program if it is called from another thread than the
// first, from within itself, or with a block that is not its own.
#define _GNU_SOURCE
#include <string.h>
#include <unistd.h>

static _Alignas(16) char heap[1 << 24];
static size_t used;
static volatile int busy;

static void require(int condition, const char* complaint) {
  if (condition) return;
  write(STDERR_FILENO, complaint, strlen(complaint));
  __builtin_trap();
}

/// A region, when the allocator is built with loopswap.
__attribute__((noinline)) static void spoil(unsigned* words, size_t count) {
  for (size_t i = 0; i < count; i++) words[i] = 3 * words[i] + i;
}

void* malloc(size_t bytes) {
  require(gettid() == getpid(), "malloc was called from another thread\n");
  require(!busy, "malloc was called from within itself\n");
  busy = 1;
  char* block = heap + used + 16;
  used += 16 + (bytes + 15) / 16 * 16;
  require(used <= sizeof heap, "the heap is full\n");
  *(size_t*)(block - 16) = bytes;
  if (bytes >= 4096) spoil((unsigned*)block, bytes / sizeof(unsigned));
  busy = 0;
  return block;
}

void free(void* block) {
  if (!block) return;
  require(gettid() == getpid(), "free was called from another thread\n");
  require((char*)block > heap && (char*)block < heap + sizeof heap, "free got a foreign block\n");
}

void* calloc(size_t count, size_t size) { return memset(malloc(count * size), 0, count * size); }

void* realloc(void* block, size_t bytes) {
  const size_t had = block ? *(size_t*)((char*)block - 16) : 0;
  void* moved = malloc(bytes);
  if (block) memcpy(moved, block, had < bytes ? had : bytes);
  free(block);
  return moved;
}
