// Within libloopswap.so, this replaces `__tls_get_addr`. After the application has loaded a library
// with thread-local variables, glibc's updates a table of the calling thread's on the application's
// heap. We need no table: one initial-exec variable puts all of this library's variables at a fixed
// distance from the thread pointer, and the library uses nobody else's.
#include <cstddef>

namespace {

struct TlsIndex {
  std::size_t module;
  std::size_t offset;
};

[[gnu::used, gnu::tls_model("initial-exec")]] thread_local char anchor asm("loopswap_tls_anchor");

} // namespace

extern "C" void* __wrap___tls_get_addr(const TlsIndex* index) {
  std::size_t anchorOffset = 0;
  asm("movq $loopswap_tls_anchor@dtpoff, %0" : "=r"(anchorOffset));
  return &anchor - anchorOffset + index->offset;
}
