#pragma once

#include <string>

namespace loopswap::api {

/// Both are spelled as loopswap_find_function describes. Throws StatusError if `wanted` is
/// malformed.
bool signaturesMatch(const std::string& wanted, const std::string& defined);

} // namespace loopswap::api
