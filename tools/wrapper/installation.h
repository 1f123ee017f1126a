// Finds the parts of loopswap from the running executable, in a prefix or in the build tree.
#pragma once

#include <filesystem>
#include <optional>

namespace loopswap::wrapper {

enum class Part { Plugin, GfortranPlugin, Runtime, Worker, Tuner, Ipo, Parallel, Winners, Headers };

/// For executables in the prefix's bin directory, or in tools/NAME of the build tree.
std::optional<std::filesystem::path> findPart(Part part);
/// Throws std::runtime_error if it is missing.
std::filesystem::path requirePart(Part part);

} // namespace loopswap::wrapper
