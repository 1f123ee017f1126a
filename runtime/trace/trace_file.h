// Where a trace's bytes go. It may be a pipe whose reader is late, slow or gone, and none of that
// may hold up the engine: what cannot be written yet is kept, up to a limit.
#pragma once

#include "runtime/support/descriptor.h"

#include <string>

namespace loopswap::trace {

/// After any failure, it is closed.
class TraceFile {
public:
  /// If another process is writing the file, the process id is appended to its name. Throws
  /// std::system_error.
  void open(const std::string& path);
  explicit operator bool() const { return file_ || awaitsReader_; }
  void close();

  void append(const std::string& bytes) { pending_ += bytes; }
  /// Writes what can be written without waiting. Throws std::system_error.
  void flush();
  /// Writes all the rest, for as long as a reader keeps taking it. Throws std::system_error.
  void drain();

private:
  /// False if another process is writing it.
  bool claim();
  void writePending();
  [[noreturn]] void fail(int error, const char* explanation = "");

  std::string path_;
  Descriptor file_;
  bool awaitsReader_ = false; ///< It is a FIFO that nobody has opened yet.
  std::string pending_;
};

} // namespace loopswap::trace
