// loopswap.h for C++11 and later: failures are thrown, and a pause ends with its scope.
#ifndef LOOPSWAP_LOOPSWAP_HPP
#define LOOPSWAP_LOOPSWAP_HPP

#include "loopswap.h"

#include <chrono>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>

namespace loopswap {

class Failure : public std::runtime_error {
public:
  explicit Failure(loopswap_status status)
      : std::runtime_error(loopswap_last_error()), status_(status) {}
  loopswap_status status() const { return status_; }

private:
  loopswap_status status_;
};

inline void throwIfFailed(loopswap_status status) {
  if (status != LOOPSWAP_OK) throw Failure(status);
}

class Pause {
public:
  Pause() { throwIfFailed(loopswap_pause()); }
  ~Pause() { loopswap_resume(); }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
};

inline void configure(const std::string& name, const std::string& value) {
  throwIfFailed(loopswap_configure(name.c_str(), value.c_str()));
}
inline void freeze() { throwIfFailed(loopswap_freeze()); }
inline void pin(const std::string& kernel, const std::string& schedule, std::uint32_t line = 0) {
  throwIfFailed(loopswap_pin(kernel.c_str(), line, schedule.c_str()));
}
inline void markPhase(const std::string& name) { throwIfFailed(loopswap_mark_phase(name.c_str())); }
inline void flushTrace() { throwIfFailed(loopswap_flush_trace()); }

/// False if the time ran out.
inline bool waitSettled(std::chrono::duration<double> limit = {}) {
  const loopswap_status status = loopswap_wait_settled(limit.count());
  if (status != LOOPSWAP_TIMED_OUT) throwIfFailed(status);
  return status == LOOPSWAP_OK;
}

inline void forEachVariant(const std::function<void(const loopswap_variant_info&)>& visit) {
  std::exception_ptr thrown;
  auto guarded = [&](const loopswap_variant_info& variant) {
    try {
      if (!thrown) visit(variant);
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  using Guarded = decltype(guarded);
  throwIfFailed(loopswap_list_variants([](const loopswap_variant_info* variant,
                                          void* user) { (*static_cast<Guarded*>(user))(*variant); },
                                       &guarded));
  if (thrown) std::rethrow_exception(thrown);
}

} // namespace loopswap

#endif
