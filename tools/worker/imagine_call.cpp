#include "tools/worker/imagine_call.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <set>

namespace loopswap::worker {
namespace {

using Json = nlohmann::json;
using protocol::InputRole;

constexpr std::int64_t assumedSize = 256;
constexpr std::int64_t assumedElementBytes = 8;
/// Far enough apart that no two arrays overlap, and not on the same cache sets.
constexpr protocol::Word arraySpacing = (protocol::Word{1} << 40) + 0x5540;

/// "n" from "n.2", but not from "n.expr", which has another value.
std::string withoutNumber(const std::string& name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  return last != std::string::npos && name[last] == '.' ? name.substr(0, last) : name;
}

bool isSize(const Json& input) { return input.at("role") == "size" || input.at("role") == "bound"; }

Json givenValue(const std::string& name, const Json& sizes) {
  return sizes.value(name, sizes.value(withoutNumber(name), Json()));
}

/// A Fortran array is taken to be contiguous, and to start at 1.
std::int64_t assumedValue(const std::string& name, const Json& sizes) {
  if (name.find(".lower") != std::string::npos) return 1;
  constexpr std::string_view stride = ".stride";
  const std::size_t field = name.find(stride);
  if (field == std::string::npos) return assumedSize;
  int dimension = 0;
  if (std::from_chars(name.data() + field + stride.size(), name.data() + name.size(), dimension)
          .ec != std::errc())
    return assumedSize;
  std::int64_t bytes = assumedElementBytes;
  for (int inner = 1; inner < dimension; ++inner) {
    const Json extent = givenValue(fmt::format("{}.extent{}", name.substr(0, field), inner), sizes);
    if (__builtin_mul_overflow(bytes, extent.is_null() ? assumedSize : extent.get<std::int64_t>(),
                               &bytes))
      throw std::runtime_error(name + " would be too large; give smaller extents with --set");
  }
  return bytes;
}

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

} // namespace

Json readListing(const Json& request) {
  Json listing = Json::parse(std::ifstream(request.at("listing").get<std::string>()));
  if (listing.at("kernels").empty())
    throw std::runtime_error(
        fmt::format("no function in {} matches --kernel; its functions are: {}",
                    listing.at("source").get<std::string>(),
                    fmt::join(listing.at("functions").get<std::vector<std::string>>(), ", ")));
  checkSizeNames(request.at("sizes"), listing.at("regions"));
  return listing;
}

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
    const Json set = givenValue(name, sizes);
    const Json given = set.is_null() ? input.value("value", Json()) : set;
    const std::int64_t value =
        given.is_null() ? assumedValue(name, sizes) : given.get<std::int64_t>();
    checkFits(name, value, input.at("type"));
    call.roles.push_back(input.at("role") == "bound" ? InputRole::Bound : InputRole::Size);
    call.inputs.push_back(
        static_cast<protocol::Word>(input.at("type") == "i1" ? -(value != 0) : value));
    const char* origin = given.is_null() ? " (assumed)" : set.is_null() ? " (from the file)" : "";
    sizesText += fmt::format(" {}={}{}", name, value, origin);
  }
  return call;
}

std::vector<protocol::Word> ImaginedArrays::inputsOf(const Json& region,
                                                     const protocol::ShapeRequest& call) {
  std::vector<protocol::Word> inputs = call.inputs;
  for (std::size_t input = 0; input < inputs.size(); ++input)
    if (call.roles[input] == InputRole::Pointer)
      inputs[input] = addresses_
                          .try_emplace(region.at("inputs").at(input).at("name"),
                                       arraySpacing * (addresses_.size() + 1))
                          .first->second;
  return inputs;
}

} // namespace loopswap::worker
