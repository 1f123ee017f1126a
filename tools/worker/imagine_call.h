// Calls made up from a plugin's listing (see passes/embed/plugin_interface.h) and a request with
// `listing`, `sizes`, `fast`, `threads` and `caches`. The functions throw std::runtime_error.
#pragma once

#include "protocol/messages.h"

#include <nlohmann/json_fwd.hpp>

#include <map>

namespace loopswap::worker {

/// Checks that it has a kernel, and every size that the request names.
nlohmann::json readListing(const nlohmann::json& request);

/// Makes up one call of the region, and says which sizes it has.
protocol::ShapeRequest imaginedCall(const nlohmann::json& region, const nlohmann::json& request,
                                    std::string& sizesText);

/// Made-up addresses for the arrays of one function, so that its nests agree on them.
class ImaginedArrays {
public:
  /// The inputs of the region's imagined call, with one address for all pointers of one name.
  std::vector<protocol::Word> inputsOf(const nlohmann::json& region,
                                       const protocol::ShapeRequest& call);

private:
  std::map<std::string, protocol::Word> addresses_;
};

} // namespace loopswap::worker
