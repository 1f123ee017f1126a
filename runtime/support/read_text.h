#pragma once

#include "runtime/support/descriptor.h"

#include <cstdint>
#include <string>

namespace loopswap {

/// What can be read of a file whose size is not known, as under /proc. Reading ends once there are
/// `enoughBytes`. A stream would open the file with `fopen`, which uses the application's heap.
inline std::string readText(const Descriptor& file, std::size_t enoughBytes = SIZE_MAX) {
  std::string text;
  std::array<char, 4096> buffer; // Filled by read.
  while (text.size() < enoughBytes) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count <= 0) break;
    text.append(buffer.data(), count);
  }
  return text;
}

inline std::string readText(const char* path, std::size_t enoughBytes = SIZE_MAX) {
  return readText(Descriptor(open(path, O_RDONLY | O_CLOEXEC)), enoughBytes);
}

} // namespace loopswap
