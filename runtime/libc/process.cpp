#include "runtime/libc/process.h"

#include "runtime/libc/loaded_object.h"

#include <algorithm>
#include <array>

namespace loopswap::libc {
namespace {

/// One name for each of glibc, the sanitizers, jemalloc, tcmalloc, mimalloc and TBB.
constexpr std::array threadSafeAllocatorMarks{
    "gnu_get_libc_version", "__interceptor_malloc", "mallctl", "tc_malloc", "mi_malloc",
    "__TBB_malloc_proxy"};

constinit LoadedObject cLibrary;
constinit LoadedObject mathLibrary;
constinit LoadedObject supportLibrary;
bool threadSafe = true;
bool callsRegions = false;
bool waitsForTuning = false;

[[gnu::constructor(101)]] void examineProcess() {
  cLibrary = LoadedObject::named("libc.so.6");
  mathLibrary = LoadedObject::named("libm.so.6");
  supportLibrary = LoadedObject::named("libgcc_s.so.1");
  waitsForTuning = static_cast<bool>(LoadedObject::importing("loopswap_wait_settled"));
  for (const char* function : {"malloc", "calloc", "realloc", "free"}) {
    const LoadedObject owner = LoadedObject::defining(function);
    threadSafe &= std::ranges::any_of(threadSafeAllocatorMarks, [&](const char* mark) {
      return owner.definition(mark) != nullptr;
    });
    // A sanitizer is linked into the executable, but is never compiled with it.
    callsRegions |= owner.imports("loopswap_enter") && !owner.definition("__interceptor_malloc");
  }
}

} // namespace

bool allocatorIsThreadSafe() { return threadSafe; }
bool allocatorMayCallRegions() { return callsRegions; }
bool programWaitsForTuning() { return waitsForTuning; }

bool programChangesNamespaces() {
  return LoadedObject::importing("unshare") || LoadedObject::importing("setns");
}

void* cFunction(const char* name) { return cLibrary.function(name); }
void* mathFunction(const char* name, const char* version) {
  return mathLibrary.function(name, version);
}
void* supportFunction(const char* name) { return supportLibrary.function(name); }

} // namespace loopswap::libc
