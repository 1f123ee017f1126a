#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Hands out names that no loop, parameter or array of a tree has. Copies are cheap, and each goes
/// on by itself.
class NameSupply {
public:
  explicit NameSupply(const Tree& tree);

  /// `wanted`, or it with a number after it.
  std::string fresh(const std::string& wanted);
  /// For the loop over the tiles or slices of `loop`. Schedules refer to it by this name.
  std::string freshTileLoop(const std::string& loop) { return fresh(loop + ".t"); }
  /// For the unrolled copies of `loop`. Schedules refer to it by this name.
  std::string freshUnrolledLoop(const std::string& loop) { return fresh(firstUnrolledLoop(loop)); }
  /// What that gives the first time.
  static std::string firstUnrolledLoop(const std::string& loop) { return loop + ".u"; }
  /// For a later part of a distributed loop. These are numbered from 2.
  std::string freshPartOf(const std::string& loop) {
    given_.insert(loop + ".");
    return fresh(loop + ".");
  }

private:
  std::shared_ptr<const std::set<std::string>> inTree_;
  std::set<std::string> given_;
  /// For each name that was wanted, the last number that was tried.
  std::map<std::string, int> numbers_;
};

} // namespace loopswap
