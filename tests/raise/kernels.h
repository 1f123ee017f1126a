// C functions that can be both run natively and raised.
#pragma once

#include "passes/pipeline.h"

#include <memory>

namespace loopswap::test {

/// Each body becomes that of
///   int f(int n, int m, double* a, double* b, int* x, unsigned* restrict y, double** rows, long*
///   out)
/// and returns 1 at its end. Every pointer has thousands of elements on either side.
class Kernels {
public:
  explicit Kernels(const std::vector<std::string>& bodies);
  ~Kernels();

  /// `n` has the given role, and `m` is folded.
  [[nodiscard]] Tree raise(std::size_t kernel, int n, int m,
                           protocol::InputRole role = protocol::InputRole::Size) const;
  /// Whether interpreting the tree leaves the memory, errno and exit that the native code does.
  [[nodiscard]] bool agrees(std::size_t kernel, const Tree& tree, int n, int m) const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace loopswap::test
