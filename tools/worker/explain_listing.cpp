#include "tools/worker/explain_listing.h"

#include "passes/explain.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <set>

namespace loopswap::worker {
namespace {

using Json = nlohmann::json;
using protocol::InputRole;

constexpr std::int64_t assumedSize = 256;
/// Far enough apart that no two arrays overlap, and not on the same cache sets.
constexpr protocol::Word arraySpacing = (protocol::Word{1} << 40) + 0x5540;

std::string withoutNumber(const std::string& name) { return name.substr(0, name.rfind('.')); }

bool isSize(const Json& input) { return input.at("role") == "size" || input.at("role") == "bound"; }

void checkSizeNames(const Json& sizes, const Json& regions) {
  std::set<std::string> known;
  for (const Json& region : regions)
    for (const Json& input : region.at("inputs"))
      if (isSize(input)) known.insert(input.at("name").get<std::string>());
  for (const auto& size : sizes.items())
    if (std::ranges::none_of(known, [&](const std::string& name) {
          return name == size.key() || withoutNumber(name) == size.key();
        }))
      throw std::runtime_error(fmt::format("no loop has a size named '{}'; the sizes are: {}",
                                           size.key(), fmt::join(known, ", ")));
}

/// Signed or unsigned, since the IR does not say which.
void checkFits(const std::string& name, std::int64_t value, const std::string& type) {
  const int bits = std::stoi(type.substr(1));
  if (bits > 1 && bits < 64 && value >> bits != 0 && value >> (bits - 1) != -1)
    throw std::runtime_error(fmt::format("{} has {} bits, and cannot be {}", name, bits, value));
}

/// Makes up one call of the region, and says which sizes it has.
protocol::ShapeRequest imaginedCall(const Json& region, const Json& request,
                                    std::string& sizesText) {
  std::ifstream bitcode(region.at("bitcode").get<std::string>(), std::ios::binary);
  protocol::ShapeRequest call{
      .bitcode = {std::istreambuf_iterator<char>(bitcode), std::istreambuf_iterator<char>()},
      .options = {.fastMath = request.at("fast") || region.at("fast"),
                  .threads = request.at("threads"),
                  .caches = request.at("caches")}};
  const Json& sizes = request.at("sizes");
  for (const Json& input : region.at("inputs")) {
    const std::string name = input.at("name");
    if (!isSize(input)) {
      const bool pointer = input.at("role") == "pointer";
      call.roles.push_back(pointer ? InputRole::Pointer : InputRole::Data);
      call.inputs.push_back(pointer ? arraySpacing * call.roles.size() : 0);
      continue;
    }
    const Json given =
        sizes.value(name, sizes.value(withoutNumber(name), input.value("value", Json())));
    const std::int64_t value = given.is_null() ? assumedSize : given.get<std::int64_t>();
    checkFits(name, value, input.at("type"));
    call.roles.push_back(InputRole::Size);
    call.inputs.push_back(
        static_cast<protocol::Word>(input.at("type") == "i1" ? -(value != 0) : value));
    sizesText += fmt::format(" {}={}{}", name, value, given.is_null() ? " (assumed)" : "");
  }
  return call;
}

ExplainOptions optionsOf(const Json& request) {
  ExplainOptions options{.schedule = request.at("schedule"),
                         .rawTree = request.at("code") == "tree"};
  if (request.at("code") == "ir") options.code = CodeForm::LlvmIr;
  if (request.at("code") == "asm") options.code = CodeForm::Assembly;
  return options;
}

void explainAll(const Json& request) {
  Json listing = Json::parse(std::ifstream(request.at("listing").get<std::string>()));
  if (listing.at("kernels").empty())
    throw std::runtime_error(
        fmt::format("no function in {} matches --kernel; its functions are: {}",
                    listing.at("source").get<std::string>(),
                    fmt::join(listing.at("functions").get<std::vector<std::string>>(), ", ")));
  checkSizeNames(request.at("sizes"), listing.at("regions"));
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
