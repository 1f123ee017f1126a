// Within libloopswap.so, these replace functions that glibc implements with the application's
// `malloc`. LLVM and the C++ library call them, and pass some of their results to our `free`.
#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <vector>

extern "C" {

char* __real_getcwd(char* buffer, std::size_t size);
char* __real_realpath(const char* path, char* resolved);

char* __wrap_strdup(const char* text) {
  const std::size_t bytes = std::strlen(text) + 1;
  void* copy = std::malloc(bytes);
  return static_cast<char*>(copy ? std::memcpy(copy, text, bytes) : nullptr);
}

char* __wrap_getcwd(char* buffer, std::size_t size) {
  if (buffer) return __real_getcwd(buffer, size);
  std::array<char, PATH_MAX> path; // Filled by the call.
  return __real_getcwd(path.data(), path.size()) ? __wrap_strdup(path.data()) : nullptr;
}

char* __wrap_realpath(const char* path, char* resolved) {
  if (resolved) return __real_realpath(path, resolved);
  std::array<char, PATH_MAX> buffer; // Filled by the call.
  return __real_realpath(path, buffer.data()) ? __wrap_strdup(buffer.data()) : nullptr;
}

/// Untranslated, since loading a message catalog allocates.
const char* __wrap_strerror(int error) {
  const char* description = strerrordesc_np(error);
  return description ? description : "Unknown error";
}

void __wrap_qsort(void* array, std::size_t count, std::size_t size,
                  int (*compare)(const void*, const void*)) {
  auto* next = static_cast<char*>(array);
  const std::vector<char> unsorted(next, next + count * size);
  std::vector<const char*> order(count);
  for (std::size_t index = 0; index < count; ++index) order[index] = &unsorted[index * size];
  std::ranges::sort(order, [&](auto* one, auto* other) { return compare(one, other) < 0; });
  for (const char* element : order) next = std::copy_n(element, size, next);
}
}
