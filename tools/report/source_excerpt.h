#pragma once

#include "tools/report/trace.h"

namespace loopswap::report {

struct SourceExcerpt {
  std::int64_t firstLine = 0;
  std::vector<std::string> lines;
};

/// The lines of a region, or none if its file is not found. The file is looked for as the trace
/// names it, then under each of `directories` by ever shorter ends of its path.
SourceExcerpt sourceExcerpt(const TracedRegion& region, const TracedShape& shape,
                            const std::vector<std::string>& directories);

/// The other lines of that file which the shape refers to: those of inlined functions, and of a
/// loop that is too long to show whole. They are in the order of the file.
std::vector<SourceExcerpt> distantExcerpts(const TracedRegion& region, const TracedShape& shape,
                                           const std::vector<std::string>& directories);

} // namespace loopswap::report
