#include "tools/worker/explain_listing.h"

#include "passes/explain.h"
#include "tools/worker/imagine_call.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <iostream>

namespace loopswap::worker {
namespace {

using Json = nlohmann::json;

ExplainOptions optionsOf(const Json& request) {
  ExplainOptions options{.schedule = request.at("schedule"),
                         .rawTree = request.at("code") == "tree"};
  if (request.at("code") == "ir") options.code = CodeForm::LlvmIr;
  if (request.at("code") == "asm") options.code = CodeForm::Assembly;
  return options;
}

void explainAll(const Json& request) {
  const Json listing = readListing(request);
  const auto isWanted = [&](const Json& nest) {
    return request.at("line") == 0 || nest.at("line") == request.at("line");
  };
  const auto placeOf = [](const Json& nest) {
    return fmt::format("{} ({}:{})", nest.at("kernel").get<std::string>(),
                       nest.at("file").get<std::string>(), nest.at("line").get<int>());
  };
  bool any = false;
  for (const Json& region : listing.at("regions")) {
    if (!isWanted(region)) continue;
    std::string sizes;
    const protocol::ShapeRequest call = imaginedCall(region, request, sizes);
    std::cout << (std::exchange(any, true) ? "\n" : "") << placeOf(region) << sizes << "\n";
    if (region.contains("outer_line"))
      std::cout << "It is tuned if the nest around it, at line " << region.at("outer_line")
                << ", gains little as a whole.\n";
    explain(std::cout, call, optionsOf(request));
  }
  for (const Json& skipped : listing.at("skipped"))
    if (isWanted(skipped))
      std::cout << (std::exchange(any, true) ? "\n" : "") << placeOf(skipped)
                << " runs unchanged: line " << skipped.at("reason_line").get<int>() << ": "
                << skipped.at("reason").get<std::string>() << "\n";
  if (!any) throw std::runtime_error("there is no loop nest there");
}

} // namespace

int explainListing(const std::string& requestText) {
  try {
    explainAll(Json::parse(requestText));
    return 0;
  } catch (const std::exception& error) {
    std::cout.flush();
    std::cerr << "loopswap explain: " << error.what() << "\n";
    return 1;
  }
}

} // namespace loopswap::worker
