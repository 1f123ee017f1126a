#pragma once

#include "runtime/capture/capture.h"

#include <functional>

namespace loopswap::tuner {

/// A call to tune. Its data is fetched only when its turn comes.
struct CapturedCall {
  capture::Capture capture;
  std::function<protocol::Bytes()> data;
};

/// "multiply (markov_chain.c:8) n=250"
std::string titleOf(const store::Entry& entry);

/// One for each shape, with the time of all processes that had it.
std::vector<CapturedCall> loadCaptures(const std::filesystem::path& directory);

} // namespace loopswap::tuner
