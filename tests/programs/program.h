// A test program, built plainly and with loopswap, and what became of its loops.
#pragma once

#include "tests/embed/workspace.h"

#include <map>
#include <vector>

namespace loopswap::test {

/// What the plugin listed for the loops that start on one line.
struct Listed {
  bool region = false;
  std::map<std::string, std::string> roles; ///< By input name.
  std::string reasons;                      ///< Why loops stayed in the host.
};

/// What the trace says about the regions that start on one line, over all their shapes.
struct Traced {
  long variantCalls = 0;
  long vectorCalls = 0;
  long interchangedCalls = 0;
  long fusedCalls = 0;
  /// Of variants with an offset that is not affine, as a rolling window has.
  long windowCalls = 0;
  std::string refusals;
};

/// By line.
std::map<int, Traced> regionsIn(const std::string& traceText);

class Program : public Workspace {
public:
  /// `file` is under tests/programs. Builds it both ways. No `kernels` means `--auto`.
  Program(const std::string& file, const std::string& kernels, const std::string& flags);

  /// Fails the test unless the marked build, with these variables set, prints the same.
  void expectPlainOutput(const std::string& environment) const;
  /// The same in a mode of the runtime's. Returns its trace by line.
  std::map<int, Traced> expectPlainOutputIn(const std::string& mode) const;
  [[nodiscard]] std::map<int, Listed> listing() const;

private:
  std::string name_;
  mutable std::string plainOutput_;
};

} // namespace loopswap::test
