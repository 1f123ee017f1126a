#include "runtime/engine/process/contain_failures.h"

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <new>
#include <utility>

namespace loopswap::engine {
namespace {

// The other models may call malloc on first use.
[[gnu::tls_model("initial-exec")]] thread_local std::jmp_buf* escape = nullptr;
std::array<char, 256> reason;
std::terminate_handler otherTerminate = nullptr;

void keepReason(const char* text) { std::snprintf(reason.data(), reason.size(), "%s", text); }

void escapeIfContained(const char* text) {
  if (!escape) return;
  keepReason(text);
  std::longjmp(*escape, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
}

/// The C++ library is private to ours, so the application's handlers are others.
void installHandlers() {
  std::set_new_handler([] {
    escapeIfContained("out of memory");
    throw std::bad_alloc();
  });
  otherTerminate = std::set_terminate([] {
    escapeIfContained("an internal error");
    otherTerminate();
    std::abort();
  });
}

} // namespace

const char* containFailures(const std::function<void()>& work) noexcept {
  static std::once_flag installed;
  std::call_once(installed, installHandlers);
  std::jmp_buf target;
  escape = &target;
  if (setjmp(target) == 0) { // NOLINT(modernize-avoid-setjmp-longjmp)
    try {
      work();
      escape = nullptr;
      return nullptr;
    } catch (const std::exception& error) {
      keepReason(error.what());
    }
  }
  escape = nullptr;
  return reason.data();
}

void runUncontained(const std::function<void()>& work) {
  std::jmp_buf* const target = std::exchange(escape, nullptr);
  work();
  escape = target;
}

} // namespace loopswap::engine
