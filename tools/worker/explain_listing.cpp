#include "tools/worker/explain_listing.h"

#include "passes/explain.h"
#include "runtime/engine/config/pins.h"
#include "tools/report/obstacles.h"
#include "tools/worker/explain_advice.h"
#include "tools/worker/imagine_call.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fstream>
#include <iostream>

namespace loopswap::worker {
namespace {

using Json = nlohmann::json;

std::vector<engine::Pin> readPins(const std::string& path) {
  if (path.empty()) return {};
  std::ifstream file(path);
  std::vector<engine::Pin> pins = engine::parsePins(
      std::string(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()));
  if (pins.empty()) throw std::runtime_error("--schedule holds no schedule");
  return pins;
}

/// The request may name an inner region's line in place of the pin.
const engine::Pin* pinFor(const std::vector<engine::Pin>& pins, const Json& region,
                          const Json& request) {
  using engine::RegionKind;
  const bool isInner = region.contains("outer_line") && request.at("line") == 0;
  return engine::findPin(pins, region.at("kernel"), region.at("line"),
                         region.contains("run") ? RegionKind::Run
                         : isInner              ? RegionKind::InnerNest
                                                : RegionKind::Nest);
}

ExplainOptions optionsOf(const Json& request, const engine::Pin* pin) {
  ExplainOptions options{.schedule = pin != nullptr ? pin->text() : "",
                         .rawTree = request.at("code") == "tree"};
  if (request.at("code") == "ir") options.code = CodeForm::LlvmIr;
  if (request.at("code") == "asm") options.code = CodeForm::Assembly;
  return options;
}

/// The outermost nests of one function, which are taken to run in turns.
class FunctionNests {
public:
  void add(const Json& region, const protocol::ShapeRequest& call, Tree original) {
    nests_.emplace_back(std::move(original), arrays_.inputsOf(region, call));
    lines_.push_back(region.at("line"));
  }

  void explain(const std::string& function, const CacheGeometry& caches) const {
    std::vector<CalledNest> called;
    called.reserve(nests_.size());
    for (const auto& [tree, inputs] : nests_) called.push_back({&tree, inputs});
    std::cout << fmt::format("\n{} as a whole, in turns of {} {}\n", function,
                             lines_.size() == 1 ? "the nest at line" : "the nests at lines",
                             fmt::join(lines_, ", "));
    explainTurns(std::cout, called, caches);
  }

private:
  ImaginedArrays arrays_;
  std::vector<std::pair<Tree, std::vector<protocol::Word>>> nests_;
  std::vector<int> lines_;
};

void explainAll(const Json& request) {
  const Json listing = readListing(request);
  const auto isWanted = [&](const Json& nest) {
    return request.at("line") == 0 || nest.at("line") == request.at("line");
  };
  const auto placeOf = [](const Json& nest) {
    return fmt::format("{} ({}:{}{})", nest.at("kernel").get<std::string>(),
                       nest.at("file").get<std::string>(), nest.at("line").get<int>(),
                       nest.contains("run") ? "+" : "");
  };
  const std::vector<engine::Pin> pins = readPins(request.at("schedules"));
  bool any = false;
  bool anyPinned = false;
  std::map<std::string, FunctionNests> functions;
  for (const Json& region : listing.at("regions")) {
    if (!isWanted(region)) continue;
    std::string sizes;
    const protocol::ShapeRequest call = imaginedCall(region, request, sizes);
    std::cout << (std::exchange(any, true) ? "\n" : "") << placeOf(region) << sizes << "\n";
    if (sizes.find("(assumed)") != std::string::npos)
      std::cout << "The sizes and strides marked (assumed) are made up, and so is all that follows "
                   "from them. Give real ones with --set NAME=VALUE.\n";
    if (region.contains("run"))
      std::cout
          << "It is a run of nests, and is used only if it beats those nests tuned one by one.\n";
    if (region.contains("outer_line"))
      std::cout << "It is tuned if the nest around it, at line " << region.at("outer_line")
                << ", gains little as a whole.\n";
    const engine::Pin* pin = pinFor(pins, region, request);
    anyPinned |= pin != nullptr;
    ExplainedNest nest = explain(std::cout, call, optionsOf(request, pin));
    std::cout << reasonAndAdvice(nest.description, region.at("line"));
    if (nest.original && !region.contains("outer_line") && !region.contains("run"))
      functions[region.at("kernel")].add(region, call, std::move(*nest.original));
  }
  for (const auto& [name, nests] : functions)
    nests.explain(name, parseCaches(request.at("caches").get<std::string>()));
  for (const Json& skipped : listing.at("skipped")) {
    if (!isWanted(skipped)) continue;
    const std::string reason = skipped.at("reason");
    std::cout << (std::exchange(any, true) ? "\n" : "") << placeOf(skipped)
              << " runs unchanged: line " << skipped.at("reason_line").get<int>() << ": " << reason
              << "\n";
    std::cout << "  " << report::adviceOnRefusal(reason) << "\n";
  }
  if (!any) throw std::runtime_error("there is no loop nest there");
  if (!pins.empty() && !anyPinned)
    throw std::runtime_error("no schedule in --schedule is for any of these loops");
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
