// The things about a PassState that `--print` can show.
#pragma once

#include <string>

namespace loopswap {
struct PassState;
} // namespace loopswap

namespace loopswap::opt {

/// Throws a BadInput error if the passes so far have not made what it shows.
using View = std::string (*)(const PassState&);

/// Throws a BadInput error for an unknown name.
View viewNamed(const std::string& name);
std::string viewNames();

} // namespace loopswap::opt
