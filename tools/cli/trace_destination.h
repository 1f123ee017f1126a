#pragma once

#include "tools/wrapper/temporary_directory.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace loopswap::cli {

/// For finding out before a run that its results would be lost. Throws std::system_error.
void requireWritable(const std::filesystem::path& name);

/// Where the processes of one run write their traces.
class TraceDestination {
public:
  /// `name` may hold %r and %p. Without one, the traces go to a directory that lives as long as
  /// this object. Throws if they could not be written.
  explicit TraceDestination(const std::string& name);

  /// The value for LOOPSWAP_TRACE: absolute, since the program may change its directory.
  [[nodiscard]] const std::string& pattern() const { return pattern_; }
  [[nodiscard]] bool isKept() const { return !temporaryDirectory_; }
  /// The traces that were written since construction.
  [[nodiscard]] std::vector<std::string> newTraces() const;

private:
  using Stamps = std::map<std::string, std::filesystem::file_time_type>;
  [[nodiscard]] Stamps matchingFiles() const;

  std::optional<wrapper::TemporaryDirectory> temporaryDirectory_;
  std::string pattern_;
  Stamps before_;
};

} // namespace loopswap::cli
