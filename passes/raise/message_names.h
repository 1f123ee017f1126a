// A tree's names are unique, since schedules refer to them: the seventh array of `domain` is
// `domain7`, and the second loop over `j` is `j2`. Messages should use the source's names instead,
// which the region's bitcode still has.
#pragma once

#include "passes/tree/tree.h"

#include <span>

namespace loopswap {

class MessageNames {
public:
  /// Changes no name.
  MessageNames() = default;
  /// `tree` must come from `bitcode`.
  MessageNames(std::span<const std::uint8_t> bitcode, const Tree& tree);

  /// Replaces the names of arrays and loops in a remark, or in the reason for a refusal.
  [[nodiscard]] std::string translate(const std::string& message) const;

private:
  std::map<std::string, std::string> sourceNames_;
};

} // namespace loopswap
