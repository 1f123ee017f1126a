// loopswap.h for C++11 and later: failures are thrown, and what is acquired ends with its scope.
#ifndef LOOPSWAP_LOOPSWAP_HPP
#define LOOPSWAP_LOOPSWAP_HPP

#include "loopswap.h"

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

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

namespace detail {

/// Carries an exception of `visit` around the C function `list`.
template <class Info, class List>
void forEach(List list, const std::function<void(const Info&)>& visit) {
  std::exception_ptr thrown;
  auto guarded = [&](const Info& info) {
    try {
      if (!thrown) visit(info);
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  using Guarded = decltype(guarded);
  throwIfFailed(
      list([](const Info* info, void* user) { (*static_cast<Guarded*>(user))(*info); }, &guarded));
  if (thrown) std::rethrow_exception(thrown);
}

template <class T>
struct IsNumber
    : std::integral_constant<bool, std::is_arithmetic<T>::value || std::is_enum<T>::value> {};

/// Types as loopswap_find_function spells them. One without a name there is pointed to as void.
template <class T, bool = IsNumber<T>::value> struct Type {
  static constexpr bool passable = std::is_void<T>::value;
  static std::string name() { return "void"; }
};
template <class T> struct Type<T, true> {
  static constexpr bool passable = sizeof(T) <= 8;
  static std::string name() {
    if (!passable) return "void";
    if (std::is_same<T, bool>::value) return "i1";
    return (std::is_floating_point<T>::value ? "f" : "i") + std::to_string(8 * sizeof(T));
  }
};
template <class T> struct Type<T*, false> {
  using Element = typename std::remove_cv<typename std::remove_all_extents<T>::type>::type;
  static constexpr bool passable = true;
  static std::string name() { return Type<Element>::name() + "*"; }
};

template <class T> std::string passedAs() {
  static_assert(Type<T>::passable, "a kernel takes and returns only pointers, and numbers of up to "
                                   "64 bits");
  return Type<T>::name();
}

template <class Result, class... Arguments> std::string signature() {
  const std::string names[] = {"", passedAs<Arguments>()...};
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return passedAs<Result>() + "(" + list + ")";
}

} // namespace detail

inline std::string version() { return loopswap_version(); }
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

inline void forEachRegion(const std::function<void(const loopswap_region_info&)>& visit) {
  detail::forEach(loopswap_list_regions, visit);
}
inline void forEachVariant(const std::function<void(const loopswap_variant_info&)>& visit) {
  detail::forEach(loopswap_list_variants, visit);
}

class Pause {
public:
  Pause() { throwIfFailed(loopswap_pause()); }
  ~Pause() { loopswap_resume(); }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
};

/// Is the process's one swap callback until it ends or another is made. `listen` runs on the
/// runtime's thread, where an exception ends the program.
class SwapListener {
public:
  explicit SwapListener(std::function<void(const loopswap_swap_info&)> listen)
      : listen_(std::move(listen)) {
    throwIfFailed(loopswap_on_swap(listen_ ? &notify : nullptr, this));
    newest() = this;
  }
  ~SwapListener() {
    SwapListener* self = this;
    if (newest().compare_exchange_strong(self, nullptr)) loopswap_on_swap(nullptr, nullptr);
  }
  SwapListener(const SwapListener&) = delete;
  SwapListener& operator=(const SwapListener&) = delete;

private:
  static std::atomic<SwapListener*>& newest() {
    static std::atomic<SwapListener*> listener(nullptr);
    return listener;
  }
  static void notify(const loopswap_swap_info* swap, void* self) noexcept {
    static_cast<SwapListener*>(self)->listen_(*swap);
  }

  std::function<void(const loopswap_swap_info&)> listen_;
};

/// Code compiled at run time. It stays loaded while any copy, or any Function from it, lives.
class Module {
public:
  Module(loopswap_language language, const std::string& code, const std::string& options = "") {
    loopswap_module* module = nullptr;
    throwIfFailed(loopswap_compile(language, code.data(), code.size(), options.c_str(), &module));
    module_.reset(module, loopswap_release);
  }
  loopswap_module* get() const { return module_.get(); }

private:
  std::shared_ptr<loopswap_module> module_;
};

template <class Signature> class Function;

template <class Result, class... Arguments> class Function<Result(Arguments...)> {
public:
  using Pointer = Result (*)(Arguments...);

  /// Throws Failure unless the module defines `name` with this signature.
  Function(Module module, const std::string& name) : module_(std::move(module)) {
    const std::string signature = detail::signature<Result, Arguments...>();
    loopswap_function found = nullptr;
    throwIfFailed(loopswap_find_function(module_.get(), name.c_str(), signature.c_str(), &found));
    pointer_ = reinterpret_cast<Pointer>(found);
  }

  Result operator()(Arguments... arguments) const { return pointer_(arguments...); }
  Pointer get() const { return pointer_; }

private:
  Module module_;
  Pointer pointer_;
};

} // namespace loopswap

#endif
