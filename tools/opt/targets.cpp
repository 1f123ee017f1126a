#include "tools/opt/targets.h"

#include "passes/lower/lower.h"
#include "passes/tree/error.h"

#include <fmt/format.h>

#include <array>

namespace loopswap::opt {
namespace {

Target x86Target(const char* cpu, std::vector<std::int64_t> vectorBytes, const char* letters) {
  Target target;
  target.cpu = cpu;
  target.vectorBytes = std::move(vectorBytes);
  target.vectorMathLetters = letters;
  // Every version of libmvec has these.
  for (const std::string name : {"cos", "exp", "log", "pow", "sin"})
    target.vectorMath.insert({name, name + "f"});
  return target;
}

Target avx512Target() {
  Target target = x86Target("x86-64-v4", {64, 32, 16}, "edb");
  target.vectorRegisters = 32;
  target.cheapMasks = true;
  return target;
}

struct NamedTarget {
  std::string_view name;
  Target (*make)();
};

constexpr std::array targets = std::to_array<NamedTarget>({
    {"host", []() -> Target { return hostTarget(); }},
    {"sse2", [] { return x86Target("x86-64", {16}, "b"); }},
    {"avx2", [] { return x86Target("x86-64-v3", {32, 16}, "db"); }},
    {"avx512", avx512Target},
});

} // namespace

Target targetNamed(const std::string& name) {
  for (const NamedTarget& target : targets)
    if (target.name == name) return target.make();
  throw Error(Error::Kind::BadInput,
              fmt::format("there is no target '{}'; there are {}", name, targetNames()));
}

std::string targetNames() {
  std::string names;
  for (const NamedTarget& target : targets)
    names += fmt::format("{}{}", names.empty() ? "" : ", ", target.name);
  return names;
}

} // namespace loopswap::opt
