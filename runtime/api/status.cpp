#include "runtime/api/status.h"

#include "runtime/support/keep_errno.h"

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <optional>

namespace loopswap::api {
namespace {

/// Of each thread's last error. A thread_local string would be destroyed before the application's
/// exit handlers run, and those may still call us.
std::optional<pthread_key_t> errorKey() {
  static const auto key = []() -> std::optional<pthread_key_t> {
    pthread_key_t made{};
    if (pthread_key_create(&made, std::free) != 0) return std::nullopt;
    return made;
  }();
  return key;
}

void keepError(const char* message) {
  const auto key = errorKey();
  if (!key) return;
  void* earlier = pthread_getspecific(*key);
  void* copy = strdup(message);
  std::free(pthread_setspecific(*key, copy) == 0 ? earlier : copy);
}

} // namespace

loopswap_status attempt(const std::function<void()>& body) noexcept {
  const KeepErrno keep;
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  loopswap_status status = LOOPSWAP_OK;
  try {
    body();
  } catch (const std::exception& error) {
    keepError(error.what());
    const auto* failure = dynamic_cast<const StatusError*>(&error);
    status = failure ? failure->status : LOOPSWAP_FAILED;
  }
  pthread_setcancelstate(cancellation, nullptr);
  return status;
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i)
    text.append(i > 0 ? ", " : "").append(names[i]);
  if (names.size() > most) text += " and " + std::to_string(names.size() - most) + " more";
  return names.empty() ? "none" : text;
}

} // namespace loopswap::api

const char* loopswap_last_error() {
  const auto key = loopswap::api::errorKey();
  const void* message = key ? pthread_getspecific(*key) : nullptr;
  return message ? static_cast<const char*>(message) : "";
}
