#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace loopswap::cli {

/// Where the processes of one run write their traces.
class TraceDestination {
public:
  /// `name` may hold %r and %p. Without one, the traces go to a directory that lives as long as
  /// this object. Throws if they could not be written.
  explicit TraceDestination(const std::string& name);
  ~TraceDestination();
  TraceDestination(const TraceDestination&) = delete;
  TraceDestination& operator=(const TraceDestination&) = delete;

  /// The value for LOOPSWAP_TRACE: absolute, since the program may change its directory.
  [[nodiscard]] const std::string& pattern() const { return pattern_; }
  /// The traces that were written since construction.
  [[nodiscard]] std::vector<std::string> newTraces() const;

private:
  using Stamps = std::map<std::string, std::filesystem::file_time_type>;
  [[nodiscard]] Stamps matchingFiles() const;

  std::filesystem::path temporaryDirectory_;
  std::string pattern_;
  Stamps before_;
};

} // namespace loopswap::cli
