#pragma once

#include <link.h>
#include <pthread.h>

#include <cstddef>
#include <span>
#include <system_error>

namespace loopswap {

/// glibc takes the application's thread-local variables out of each thread's stack, and they can be
/// many megabytes. This is the size to ask for, to be left with `usableBytes`.
inline std::size_t stackBytesFor(std::size_t usableBytes) {
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* total) {
        for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum))
          if (segment.p_type == PT_TLS)
            *static_cast<std::size_t*>(total) += segment.p_memsz + segment.p_align;
        return 0;
      },
      &usableBytes);
  return usableBytes;
}

/// Throws std::system_error.
inline pthread_t startThread(std::size_t stackBytes, void* (*body)(void*), void* argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, body, argument);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  return thread;
}

} // namespace loopswap
