// Compares the cache model with misses that were counted on real hardware, for docs/accuracy.md.
#include "passes/cache/analytic/predict_misses.h"
#include "passes/pipeline.h"
#include "passes/transform/apply_schedule.h"
#include "tests/cache/accuracy.h"
#include "tools/worker/imagine_call.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <list>

namespace loopswap::corpus {
namespace {

using Json = nlohmann::json;

constexpr const char* usage = R"(usage: recorded_benchmark COUNTS CACHES KIB_BETWEEN LISTING.json...
  COUNTS       has a line for each program: its name, and the L1 and L2 misses of one call
  CACHES       are those of the machine that counted, as in LOOPSWAP_CACHES
  KIB_BETWEEN  is how much other data was touched since the call before
  LISTING      is what `loopswap cc --list-regions` writes for one function with constant sizes
)";

constexpr double agreementFactor = 1.35;
/// Starting and stopping a counter causes about so many misses, so fewer tell nothing of a model.
constexpr double fewestTellingMisses = 64;

using Counts = std::array<double, 2>;

std::map<std::string, Counts> readCounts(const std::string& path) {
  std::ifstream file(path);
  std::map<std::string, Counts> counts;
  for (std::string name; file >> name;)
    if (Counts& levels = counts[name]; !(file >> levels[0] >> levels[1]))
      throw std::runtime_error(fmt::format("{}: two counts must follow '{}'", path, name));
  if (counts.empty()) throw std::runtime_error(path + " has no counts, or cannot be read");
  return counts;
}

/// The outermost nests of a listing. Each array starts on a page.
class ListedFunction {
public:
  ListedFunction(const Json& listing, const CacheGeometry& caches) {
    const Json request{{"sizes", Json::object()}, {"fast", false}, {"threads", 1}, {"caches", ""}};
    worker::ImaginedArrays arrays;
    bool runIsInner = false;
    for (const Json& region : listing.at("regions")) {
      // A run is listed before its nests, and would count them a second time.
      const bool isRun = region.contains("run");
      if (isRun) runIsInner = region.contains("outer_line");
      if (isRun || region.contains("outer_line") || (runIsInner && region.contains("run_line")))
        continue;
      std::string sizes;
      const protocol::ShapeRequest call = worker::imaginedCall(region, request, sizes);
      if (sizes.find("(assumed)") != std::string::npos)
        throw std::runtime_error("its sizes are not all constants:" + sizes);
      const PreparedTree prepared = prepareRegion(call.bitcode, call.roles, call.inputs, false);
      auto& [tree, inputs] = owned_.emplace_back(
          arrangeStorage(reorderLoops(prepared.tree, {}), {}), arrays.inputsOf(region, call));
      for (std::size_t input = 0; input < inputs.size(); ++input)
        if (call.roles[input] == protocol::InputRole::Pointer)
          inputs[input] -= inputs[input] % static_cast<protocol::Word>(caches.tlb.lineBytes);
      nests_.push_back({&tree, inputs});
    }
  }

  [[nodiscard]] std::span<const CalledNest> nests() const { return nests_; }

  /// As the planner sees it: each nest alone, and warm.
  [[nodiscard]] double idealMisses(const CacheGeometry& caches, std::size_t level) const {
    double misses = 0;
    for (const auto& [tree, inputs] : nests_)
      misses += predictMisses(*tree, caches, inputs).levels.at(level).misses;
    return misses;
  }

private:
  std::list<std::pair<Tree, std::vector<protocol::Word>>> owned_;
  std::vector<CalledNest> nests_;
};

/// How one model does at one level.
class Score {
public:
  /// Returns whether the two agree.
  bool add(double predicted, double counted) {
    ++programs_;
    if (std::max(predicted, counted) < fewestTellingMisses) {
      ++tooFew_;
      return true;
    }
    errors_.push_back(Comparison{predicted, counted}.error());
    const bool agrees =
        std::max(predicted, counted) <= agreementFactor * std::min(predicted, counted);
    agreeing_ += agrees ? 1 : 0;
    return agrees;
  }

  void print(const std::string& name) const {
    fmt::print("| {} | {} | {} | {} | {:.1f}% |\n", name, programs_, agreeing_, tooFew_,
               100 * quantile(errors_, 0.5));
  }

private:
  int programs_ = 0;
  int agreeing_ = 0;
  int tooFew_ = 0;
  std::vector<double> errors_;
};

void compareAll(const std::map<std::string, Counts>& counts, const CacheGeometry& caches,
                double bytesBetween, std::span<char*> listings) {
  std::map<std::string, Score> scores;
  fmt::print("{:16}{:>13}{:>13}{:>13}  {:>13}{:>13}{:>13}\n", "", "L1 counted", "predicted",
             "ideal", "L2 counted", "predicted", "ideal");
  for (const char* path : listings) {
    const Json listing = Json::parse(std::ifstream(path));
    const std::string name = std::filesystem::path(listing.at("source").get<std::string>()).stem();
    if (!counts.contains(name)) throw std::runtime_error("there are no counts for " + name);
    const ListedFunction function(listing, caches);
    const MissPrediction prediction = predictOnHardware(function.nests(), caches, bytesBetween);
    fmt::print("{:16}", name);
    for (const std::size_t level : {0, 1}) {
      const double counted = counts.at(name)[level];
      const double predicted = prediction.levels.at(level).misses;
      const double ideal = function.idealMisses(caches, level);
      scores[fmt::format("L{}, ideal caches", level + 1)].add(ideal, counted);
      const bool agrees = scores[fmt::format("L{}", level + 1)].add(predicted, counted);
      fmt::print("{:13.0f}{:13.0f}{:13.0f} {}", counted, predicted, ideal, agrees ? ' ' : '!');
    }
    fmt::print("\n");
  }
  fmt::print(
      "\n| | Programs | Within {}x | Both under {} | Median error |\n|---|---|---|---|---|\n",
      agreementFactor, fewestTellingMisses);
  for (const auto& [name, score] : scores) score.print(name);
}

} // namespace
} // namespace loopswap::corpus

int main(int argc, char** argv) {
  using namespace loopswap;
  if (argc < 5) {
    fmt::print(stderr, "{}", corpus::usage);
    return 2;
  }
  try {
    corpus::compareAll(corpus::readCounts(argv[1]), parseCaches(argv[2]), 1024 * std::stod(argv[3]),
                       {argv + 4, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "recorded_benchmark: {}\n", error.what());
    return 1;
  }
}
