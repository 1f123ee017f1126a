#include "tests/programs/program.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace loopswap::test {

using nlohmann::json;

std::map<int, Traced> regionsIn(const std::string& traceText) {
  std::map<int, int> lines;
  std::map<int, Traced> traced;
  // Later records about a variant replace earlier ones.
  std::map<std::tuple<int, int, int>, json> variants;
  std::istringstream trace(traceText);
  for (std::string text; std::getline(trace, text);) {
    const json record = json::parse(text);
    const std::string type = record["type"];
    if (type == "region") lines[record["region"]] = record["line"];

    if (type == "shape" && record.contains("refusal"))
      traced[lines[record["region"]]].refusals += record["refusal"].dump();
    if ((type == "variant" || type == "result") && record["variant"] != 0)
      variants[{record["region"], record["shape"], record["variant"]}].merge_patch(record);
  }
  for (const auto& [key, variant] : variants) {
    Traced& region = traced[lines[variant["region"]]];
    region.variantCalls += variant.value("calls", 0L);
    if (variant.value("vector_width", 1) > 1) region.vectorCalls += variant.value("calls", 0L);
    if (variant.value("schedule", "").starts_with("interchange"))
      region.interchangedCalls += variant.value("calls", 0L);
    if (variant.value("schedule", "").find("fuse(") != std::string::npos)
      region.fusedCalls += variant.value("calls", 0L);
    if (variant.value("loops", "").find(" @ ") != std::string::npos)
      region.windowCalls += variant.value("calls", 0L);
  }
  return traced;
}

Program::Program(const std::string& file, const std::string& kernels, const std::string& flags)
    : name_(std::filesystem::path(file).filename()) {
  const auto [plain, wrapper] = file.ends_with(".c")    ? std::pair{"clang", "cc"}
                                : file.ends_with(".cc") ? std::pair{"clang++", "c++"}
                                                        : std::pair{"flang", "fortran"};
  const std::string arguments = " " + flags + " \"$SOURCE/tests/programs/" + file + "\" -lm";
  check(std::string("loopswap-") + wrapper + " --list-regions ." +
        (kernels.empty() ? "" : " --kernel '" + kernels + "'") + arguments + " -o marked");
  check(plain + arguments + " -o plain");
}

void Program::expectPlainOutput(const std::string& environment) const {
  if (plainOutput_.empty()) plainOutput_ = check("./plain");
  EXPECT_NE(plainOutput_, "");
  EXPECT_EQ(check(environment + " ./marked"), plainOutput_) << environment;
}

std::map<int, Traced> Program::expectPlainOutputIn(const std::string& mode) const {
  expectPlainOutput("LOOPSWAP_TRACE=" + mode +
                    ".trace LOOPSWAP_COUNTERS=off LOOPSWAP_MODE=" + mode);
  return regionsIn(read(mode + ".trace"));
}

std::map<int, Listed> Program::listing() const {
  const json file = json::parse(read(name_ + ".json"));
  std::map<int, Listed> listed;
  for (const json& region : file["regions"]) {
    Listed& loop = listed[region["line"]];
    loop.region = true;
    for (const json& input : region["inputs"]) loop.roles[input["name"]] = input["role"];
  }
  for (const json& loop : file["skipped"])
    listed[loop["line"]].reasons += loop["reason"].get<std::string>() + "; ";
  return listed;
}

} // namespace loopswap::test
