#include "tests/cache/corpus.h"

#include "passes/transform/apply_schedule.h"
#include "passes/tree/parse.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <sstream>

namespace loopswap::corpus {
namespace {

struct Declaration {
  std::string name;
  int rank = 0;
  [[nodiscard]] double bytes(std::int64_t size) const {
    return 8 * std::pow(static_cast<double>(size), rank);
  }
};

std::vector<Declaration> arraysOf(const Kernel& kernel) {
  std::vector<Declaration> arrays;
  std::istringstream words(kernel.arrays);
  for (std::string word; words >> word;)
    arrays.push_back({word.substr(0, word.size() - 1), word.back() - '0'});
  return arrays;
}

} // namespace

const Kernel& kernelNamed(std::string_view name) {
  const auto found = std::ranges::find(kernels(), name, &Kernel::name);
  return kernels().at(static_cast<std::size_t>(found - kernels().begin()));
}

CacheGeometry caches() { return parseCaches("L1=32K/8/64,L2=512K/8/64,L3=32M/16/64,TLB=8M/8/4K"); }

std::int64_t sizeFor(const Kernel& kernel, double bytes) {
  const std::vector<Declaration> arrays = arraysOf(kernel);
  for (std::int64_t size = 1;; ++size) {
    double total = 0;
    for (const Declaration& array : arrays) total += array.bytes(size + 1);
    if (total > bytes) return size;
  }
}

Instance instantiate(const Kernel& kernel, std::int64_t size, const std::string& schedule) {
  Instance instance;
  std::string text;
  protocol::Word address = 0x5555'0000'02a0;
  for (const Declaration& array : arraysOf(kernel)) {
    std::vector<std::int64_t> strides{8};
    while (std::ssize(strides) < array.rank) strides.insert(strides.begin(), strides[0] * size);
    text += fmt::format("array {} f64 memory input {} strides [{}]\n", array.name,
                        instance.inputs.size(), fmt::join(strides, ", "));
    const auto bytes = static_cast<protocol::Word>(array.bytes(size));
    constexpr protocol::Word mmapThreshold = 128 * 1024;
    if (bytes >= mmapThreshold) address = (address | 4095U) + 17;
    instance.inputs.push_back(address);
    address += (bytes + 23) / 16 * 16;
  }
  for (const char c : kernel.body) text += c == 'N' ? std::to_string(size) : std::string(1, c);
  const Tree& tree = instance.unscheduled = parseTree(text);
  instance.tree = applySchedule(tree, computeDependences(tree), parseSchedule(schedule));
  return instance;
}

} // namespace loopswap::corpus
