#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <string_view>
#include <utility>

namespace loopswap {

/// Owns a file descriptor. An application may close descriptors that it did not open, and then get
/// their numbers for its own files, so each use first checks for a mark on the open file.
class Descriptor {
public:
  Descriptor() = default;
  /// Moves it to a high number, since an application may count on getting the lowest free one.
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {
    const int moved = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 768);
    if (moved >= 0) close(std::exchange(descriptor_, moved));
    if (descriptor_ < 0) return;
    fcntl(descriptor_, F_SETSIG, mark);
    ticket_ = ++ticketsOf(descriptor_);
  }
  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(ticket_, other.ticket_);
    return *this;
  }
  ~Descriptor() {
    if (get() >= 0) close(descriptor_);
  }

  explicit operator bool() const { return descriptor_ >= 0; }
  /// -1 if the application has closed it.
  [[nodiscard]] int get() const {
    return isOurs(descriptor_) && ticketsOf(descriptor_) == ticket_ ? descriptor_ : -1;
  }

  /// Where the kernel keeps no marks, any open descriptor passes.
  static bool isOurs(int descriptor) noexcept {
    if (descriptor < 0) return false;
    const int found = fcntl(descriptor, F_GETSIG);
    return found == mark || (found < 0 && errno != EBADF);
  }

  /// On failure, errno says why.
  [[nodiscard]] bool writeAll(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(get(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) bytes.remove_prefix(written);
    }
    return true;
  }

private:
  /// The signal for asynchronous input, which is never turned on.
  static constexpr int mark = 61;

  /// How many of these objects have had the number: a later one bears the same mark.
  static std::atomic<unsigned>& ticketsOf(int descriptor) {
    static std::array<std::atomic<unsigned>, 4096> tickets;
    return tickets[descriptor % tickets.size()];
  }

  int descriptor_ = -1;
  unsigned ticket_ = 0;
};

} // namespace loopswap
