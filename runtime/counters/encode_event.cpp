#include "runtime/counters/encode_event.h"

#include "runtime/libc/process.h"

#include <dlfcn.h>
#include <mutex>
#include <perfmon/pfmlib_perf_event.h>

namespace loopswap::counters {
namespace {

struct Library {
  decltype(&pfm_get_os_event_encoding) encode = nullptr;
  decltype(&pfm_strerror) describe = nullptr;
};

template <typename Function> Function* find(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

std::optional<Library> load() {
  void* handle = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  const auto initialize = find<decltype(pfm_initialize)>(handle, "pfm_initialize");
  const Library library{
      find<decltype(pfm_get_os_event_encoding)>(handle, "pfm_get_os_event_encoding"),
      find<decltype(pfm_strerror)>(handle, "pfm_strerror")};
  if (initialize == nullptr || library.encode == nullptr || library.describe == nullptr ||
      initialize() != PFM_SUCCESS)
    return std::nullopt;
  return library;
}

} // namespace

Encoded encodeEvent(const std::string& name) {
  if (!libc::allocatorIsThreadSafe())
    return {.problem = "libpfm4 would call the program's own malloc from another thread"};
  static const std::optional<Library> library = load();
  if (!library) return {.problem = "libpfm.so.4 could not be loaded: install libpfm4"};

  perf_event_attr attributes{};
  pfm_perf_encode_arg_t request{};
  request.attr = &attributes;
  request.size = sizeof request;
  static std::mutex oneAtATime; // libpfm4 caches what it last looked up.
  const std::scoped_lock lock(oneAtATime);
  const int status = library->encode(name.c_str(), PFM_PLM3, PFM_OS_PERF_EVENT, &request);
  if (status != PFM_SUCCESS) return {.problem = library->describe(status)};
  if (attributes.exclude_user != 0 || attributes.exclude_kernel == 0)
    return {.problem = "only user mode can be counted, so leave out :k"};
  return {Encoding{attributes.type, attributes.config, attributes.config1, attributes.config2}};
}

} // namespace loopswap::counters
