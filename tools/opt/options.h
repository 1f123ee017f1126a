#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace loopswap::opt {

/// The command line. options.cpp says what each option means.
struct Options {
  std::string file;
  std::string function;
  bool asRegions = false;

  std::vector<std::string> sizes;
  std::vector<std::string> bounds;
  std::vector<std::string> data;
  std::vector<std::string> overlaps;
  std::vector<std::string> readOnly;
  bool fastMath = false;
  bool isRun = false;
  std::string target = "host";

  std::string passes;
  std::string stopAfter;
  std::string schedule = "original";

  std::string print = "program";
  std::string printAfter;
  bool listPasses = false;
  bool verifyEach = false;
  bool timePasses = false;
  bool checkValues = false;
  std::uint64_t integerLimit = 97;
  bool expectError = false;
};

/// `caseOptions` is split as a shell would split it, and comes after `arguments`, so it overrides
/// them. Returns nothing if it has printed the help. Throws a BadInput error.
std::optional<Options> parseOptions(std::vector<std::string> arguments,
                                    const std::string& caseOptions = "");

/// The parts of a list that is separated by commas.
std::vector<std::string> splitList(const std::string& list);

} // namespace loopswap::opt
