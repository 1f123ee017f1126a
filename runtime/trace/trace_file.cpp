#include "runtime/trace/trace_file.h"

#include "runtime/support/signals_blocked.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <chrono>
#include <system_error>

namespace loopswap::trace {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t mostPendingBytes = std::size_t{16} << 20;
/// At the end, a reader has this long to take more.
constexpr auto longestStall = 500ms;
/// One that has not come during the whole run is unlikely to.
constexpr auto longestWaitForReader = 10ms;
constexpr const char* stalled = " has no reader, or one that has stalled";

bool isFifo(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
}

/// A write to a pipe whose reader has left raises SIGPIPE, which would end the application.
void discardPendingSigpipe() {
  sigset_t sigpipe;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  const timespec noWait{};
  sigtimedwait(&sigpipe, nullptr, &noWait);
}

} // namespace

void TraceFile::open(const std::string& path) {
  path_ = path;
  if (claim()) return;
  path_ += "." + std::to_string(getpid());
  claim();
}

bool TraceFile::claim() {
  Descriptor file(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
  const int error = errno;
  awaitsReader_ = !file && error == ENXIO && isFifo(path_);
  if (awaitsReader_) return true;
  if (!file) fail(error);
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  // A pipe or a device cannot be truncated, and need not be.
  if (ftruncate(file.get(), 0) != 0 && errno != EINVAL) fail(errno);
  file_ = std::move(file);
  return true;
}

void TraceFile::close() {
  file_ = {};
  awaitsReader_ = false;
}

void TraceFile::fail(int error, const char* explanation) {
  close();
  pending_ = std::string();
  throw std::system_error(error, std::generic_category(), path_ + explanation);
}

void TraceFile::writePending() {
  // `loopswap_flush_trace` writes on the application's thread.
  const SignalsBlocked blocked;
  while (!pending_.empty()) {
    const ssize_t written = write(file_.get(), pending_.data(), pending_.size());
    const int error = errno;
    if (written < 0 && error == EAGAIN) return;
    if (written < 0 && error == EPIPE) discardPendingSigpipe();
    if (written < 0) fail(error);
    pending_.erase(0, written);
  }
}

void TraceFile::flush() {
  if (awaitsReader_) open(path_);
  if (file_ && !pending_.empty()) writePending();
  if (pending_.size() > mostPendingBytes) fail(ENOBUFS, stalled);
}

void TraceFile::drain() {
  auto lastProgress = std::chrono::steady_clock::now();
  for (flush(); *this && !pending_.empty();) {
    if (std::chrono::steady_clock::now() - lastProgress >
        (awaitsReader_ ? longestWaitForReader : longestStall))
      fail(ETIMEDOUT, stalled);
    // Nothing announces a FIFO's first reader, so the wait is short.
    pollfd room{.fd = file_.get(), .events = POLLOUT};
    poll(&room, 1, 10);
    const std::size_t before = pending_.size();
    flush();
    if (pending_.size() < before) lastProgress = std::chrono::steady_clock::now();
  }
}

} // namespace loopswap::trace
