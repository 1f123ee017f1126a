// Keeps a failure on the runtime's thread from ending the application.
#pragma once

#include <functional>

namespace loopswap::engine {

/// Runs `work`, and returns null or why it failed. Work that runs out of memory or reaches
/// std::terminate is left at once, without unwinding: LLVM cannot be unwound, and some destructors
/// allocate. Nothing that it was changing may be used again.
const char* containFailures(const std::function<void()>& work) noexcept;

/// For the application's code within such work: failures in it are thrown as usual.
void runUncontained(const std::function<void()>& work);

} // namespace loopswap::engine
