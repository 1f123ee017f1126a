// Which of the application's memory a call can reach, and a copy of it.
#pragma once

#include "runtime/capture/capture.h"

namespace loopswap::capture {

/// Lists the pages of the guard's ranges and rows, and a window around each pointer of unknown
/// reach. The frame must pass the entry's guard.
std::vector<dispatch::Extent> pagesOfCall(const store::Entry& entry, const protocol::Word* frame);

/// Writes the pages to a file. Those that cannot be read become zeros. Only the user can read the
/// file. Throws std::system_error.
void copyPages(const std::vector<dispatch::Extent>& pages, const std::filesystem::path& path);

} // namespace loopswap::capture
