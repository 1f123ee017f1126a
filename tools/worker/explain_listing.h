#pragma once

#include <string>

namespace loopswap::worker {

/// The second half of `loopswap explain`. Prints to standard output and gives the exit status.
/// `requestText` is JSON: {"listing": path of the plugin's listing, "sizes": {name: value},
/// "schedules" (a file, or ""), "caches", "code": "" | "ir" | "asm" | "tree", "fast", "threads",
/// "line"}.
int explainListing(const std::string& requestText);

} // namespace loopswap::worker
