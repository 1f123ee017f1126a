// LLVM's errors as exceptions. The program's only answer to any of them is to do without an import.
#pragma once

#include <llvm/Support/Error.h>

#include <stdexcept>

namespace loopswap::ipo {

inline void check(llvm::Error error) {
  if (error) throw std::runtime_error(toString(std::move(error)));
}

template <class Value> Value checked(llvm::Expected<Value> result) {
  check(result.takeError());
  return std::move(*result);
}

} // namespace loopswap::ipo
