#include "tests/plan/random_trees.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

namespace loopswap::test {
namespace {

class TreeWriter {
public:
  explicit TreeWriter(std::uint64_t seed) : random_(seed) {}

  RandomProgram write() {
    depthLimit_ = pick<std::size_t>({1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4});
    usesRows_ = chance(25);
    dependsOnData_ = chance(35);
    const std::string body = chance(12) ? timeLoop() : nestWithResults();
    RandomProgram program{"inputs 10\n"};
    if (usesParameter_)
      program.text +=
          fmt::format("param n input 7 typical {}\nassume n >= 0 && n <= 100\n", size());
    program.text += "array a f64 memory input 0\narray b f64 memory input 1\n"
                    "array c f32 memory input 2\narray x i32 memory input 3\n"
                    "array y i32 memory input 4\narray z i16 memory input 5\n"
                    "array table f64 memory input 6\narray r f64 rows input 8\n"
                    "array bins i32 memory input 9\narray out i32 outputs strides [1]\n" +
                    declarations_;
    const bool binsOverlap = dependsOnData_ && chance(20);
    program.text += aliasFacts(binsOverlap) + body;
    if (binsOverlap) program.setup.overlaps.push_back({9, 3, 0});
    if (chance(15)) program.setup.overlaps.push_back({1, 0, 8 * distance()});
    if (chance(15)) program.setup.overlaps.push_back({4, 3, 4 * distance()});
    return program;
  }

private:
  struct Variable {
    std::string cell;
    bool isFloat = false;
  };

  bool chance(unsigned percent) { return random_() % 100 < percent; }
  template <typename T> T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  int size() {
    return depthLimit_ > 3 ? pick<int>({1, 2, 3, 4, 5})
                           : pick<int>({0, 1, 3, 4, 5, 7, 8, 9, 13, 16, 17, 19, 23, 33});
  }

  std::int64_t distance() { return pick<std::int64_t>({0, 0, 1, -1, 4, -9, 40, -80}); }

  /// The arrays whose ranges cannot always be checked are apart from the others.
  static std::string aliasFacts(bool binsOverlap) {
    std::string facts;
    for (const std::string unchecked : {"table", "r", "bins"})
      for (const std::string other : {"a", "b", "c", "x", "y", "z", "table", "r"})
        if (unchecked != other && (unchecked != "bins" || !binsOverlap))
          facts += fmt::format("distinct {} {} ", unchecked, other);
    return facts + "\n";
  }

  std::string variablesAndNest() {
    const std::string total = declare("i32");
    const std::string sum = declare("f64");
    return fmt::format("{} = 1\n{} = 0.5\n", total, sum) + loop();
  }

  std::string nestWithResults() {
    std::string body = variablesAndNest();
    body += "out[0] = v0\nout<f64>[8] = v1\n";
    return chance(30) ? body + "exit (v0 & 3) + 1\n" : body;
  }

  std::string timeLoop() {
    depthLimit_ = std::min<std::size_t>(depthLimit_, 2);
    scopeWithoutCounters_ = "[t]";
    std::string body = variablesAndNest();
    if (chance(50)) body += loop();
    return fmt::format("for t in 0 .. 33 {{\n{}}}\nout[0] = 7\n", body);
  }

  /// A variable of the innermost loop, which the caller must set.
  std::string newLocal(const std::string& type, const std::string& shape = "") {
    std::string cell = "v" + std::to_string(names_++);
    declarations_ += fmt::format("array {} {} local{}\n", cell, type, shape);
    cell += scopeWithoutCounters_;
    for (const std::string& counter : counters_) cell += "[" + counter + "]";
    return cell;
  }

  std::string declare(const std::string& type) {
    std::string cell = newLocal(type);
    variables_.push_back({cell, type == "f64"});
    return cell;
  }

  std::string loop() {
    const std::string counter = "i" + std::to_string(names_++);
    std::string first = std::to_string(pick<int>({0, 0, 0, 1, -2}));
    std::string last = std::to_string(size());
    if (!counters_.empty() && chance(30))
      (chance(50) ? first : last) = pick(counters_) + pick<std::string>({"", " + 1", " - 1"});
    else if (!counters_.empty() && chance(10))
      last = fmt::format("min({}, 2*{} + 3)", last, pick(counters_));
    else if (chance(8))
      last = (usesParameter_ = true, "n");
    if (!counters_.empty() && chance(12)) return loopUnderFlag(counter);
    if (dependsOnData_ && !counters_.empty() && chance(25))
      return chance(60) ? loopWithBoundFromData(counter) : whileLoop(counter);
    const std::string body = bodyOf(counter);
    return fmt::format("for {} in {} .. {} {{\n{}}}\n", counter, first, last, body);
  }

  std::string bodyOf(const std::string& counter) {
    const std::size_t variablesOutside = variables_.size();
    counters_.push_back(counter);
    std::string body = chance(6) ? localArray() : "";
    if (counters_.size() < depthLimit_) {
      if (chance(40)) body += statement();
      body += loop();
      if (counters_.size() + 1 == depthLimit_ && chance(20)) body += loop();
      if (chance(30)) body += statement();
    } else if (chance(15)) {
      body += recordStatements();
    } else {
      for (int count = pick<int>({1, 1, 1, 2, 2, 3}); count > 0; --count) body += statement();
    }
    counters_.pop_back();
    variables_.resize(variablesOutside);
    return body;
  }

  /// Statements on the fields of records. Some reach into the next record, or have a condition.
  std::string recordStatements() {
    const int fields = pick<int>({2, 3, 4, 5, 8, 9});
    const bool isFloat = chance(60);
    const std::string record = fmt::format("{}*{}", fields, pick(counters_));
    const auto field = [&](const char* array) {
      return fmt::format("{}[{} + {}]", array, record, random_() % (fields + (chance(4) ? 2 : 0)));
    };
    std::string body;
    for (int count = fields + 2; count > 0; --count) {
      if (chance(3)) body += "if (" + condition() + ") ";
      const std::string target = field(isFloat ? "a" : "x");
      const std::string own = field(isFloat ? "a" : "x");
      const std::string other = field(isFloat ? "b" : "y");
      body += isFloat ? fmt::format("{} = fma({}, 0.37, 0.41 * {})\n", target, own, other)
                      : fmt::format("{} = {} * 3 + {}\n", target, own, other);
    }
    return body;
  }

  std::string loopWithBoundFromData(const std::string& counter) {
    const std::string bound = newLocal("i32");
    const std::string value = integer(0);
    const std::string let = "m" + counter;
    counters_.push_back(let);
    const std::string body = bodyOf(counter);
    counters_.pop_back();
    return fmt::format("{0} = {1} & 15\nlet {2} = {0} {{ if ({2} >= 2 && {2} <= 13) {{\n"
                       "for {3} in 1 .. {2} {{\n{4}}} }} }}\n",
                       bound, value, let, counter, body);
  }

  /// As the raiser writes a loop under a condition on data. The flag is no subscript of memory.
  std::string loopUnderFlag(const std::string& counter) {
    const std::string value = newLocal("i8");
    const std::string test = condition();
    const std::string flag = "runs" + counter;
    const std::string outerScope =
        std::exchange(scopeWithoutCounters_, scopeWithoutCounters_ + "[" + flag + "]");
    const std::size_t variablesOutside = variables_.size();
    std::string body = chance(50) ? statement() : "";
    body += fmt::format("for {} in 0 .. {} {{\n", counter, pick<int>({1, 3, 6}));
    body += bodyOf(counter) + "}\n";
    variables_.resize(variablesOutside);
    scopeWithoutCounters_ = outerScope;
    return fmt::format("{0} = zext<i8>({1})\nlet {2} = {0} {{ if ({2} >= 1) {{\n{3}}} }}\n", value,
                       test, flag, body);
  }

  /// The guard keeps the subscripts in ranges that can be checked.
  std::string whileLoop(const std::string& counter) {
    const std::string left = newLocal("i32");
    const std::string value = integer(0);
    counters_.push_back(counter);
    const std::string more = newLocal("i1");
    counters_.pop_back();
    const std::string body = bodyOf(counter);
    return fmt::format("{0} = {1} & 7\ndo {2} {{\nif ({2} <= 5) {{\n{3}}}\n{0} = {0} - 1\n"
                       "{4} = {0} > 0\n}} while {4}\n",
                       left, value, counter, body, more);
  }

  /// Four reals, filled by a loop. Some of them can then be used as variables.
  std::string localArray() {
    std::string strides;
    for (auto d = std::ranges::count(scopeWithoutCounters_, '['); d > 0; --d) strides += "0, ";
    for (std::size_t d = 0; d < counters_.size(); ++d) strides += "0, ";
    const std::string array = newLocal("f64", " strides [" + strides + "1] bytes 32");
    const std::string counter = "i" + std::to_string(names_++);
    counters_.push_back(counter);
    const std::string value = real(1);
    counters_.pop_back();
    variables_.push_back({array + "[8]", true});
    variables_.push_back({array + "[24]", true});
    if (chance(40))
      variables_.push_back(
          {fmt::format("{}[0 @ 8L * sext<i64>({} & 3)]", array, integer(0)), true});
    return fmt::format("for {0} in 0 .. 3 {{ {1}[8*{0}] = {2} }}\n", counter, array, value);
  }

  std::string rowCell() {
    const std::string row = pick(counters_);
    const std::string column = chance(70) ? counters_.back() : pick(counters_);
    return fmt::format("r[{} + {}][{}]", row, pick<int>({0, 0, 1}), column);
  }

  std::string bin() { return fmt::format("bins[0 @ 4L * sext<i64>({} & 15)]", integer(0)); }

  /// Mostly a row-major cell of the innermost counters, in some order and a little displaced.
  std::string subscript() {
    std::string text = std::to_string(chance(75) ? 0 : pick<int>({1, -1, 2, 40, -40, 39, 5}));
    std::vector<int> pitches{1, 40, 1600, 64000};
    if (chance(25)) std::swap(pitches[0], pitches[1]);
    if (chance(15)) pitches[0] = pick<int>({-1, 2, 3, -40, 7});
    std::size_t used = 0;
    for (auto counter = counters_.rbegin(); counter != counters_.rend() && used < 3; ++counter)
      if (chance(85)) text += fmt::format(" + {}*{}", pitches[used++], *counter);
    for (std::size_t at = 0; (at = text.find("+ -")) != std::string::npos;)
      text.replace(at, 3, "- ");
    return text;
  }

  std::string variable(bool isFloat) {
    while (true)
      if (const Variable found = pick(variables_); found.isFloat == isFloat) return found.cell;
  }

  std::string integer(int depth) {
    if (depth == 0) {
      if (chance(10)) return variable(false);
      if (chance(12)) return fmt::format("i32(3*{} + 1)", pick(counters_));
      return chance(20) ? "sext<i32>(z[" + subscript() + "])"
                        : pick<std::string>({"x[", "y[", "y["}) + subscript() + "]";
    }
    const std::string left = integer(depth - 1);
    if (chance(8)) return fmt::format("udiv({}, ({} | 1))", left, integer(0));
    if (chance(15)) return fmt::format("{}({}, {})", chance(50) ? "min" : "umax", left, integer(0));
    return fmt::format("({} {} {})", left, pick<char>({'+', '-', '*', '^'}), integer(0));
  }

  /// Small enough, and never negative under a root, so that no NaN arises.
  std::string real(int depth) {
    if (depth == 0) {
      if (chance(10)) return variable(true);
      if (usesRows_ && chance(30)) return rowCell();
      if (chance(6)) return fmt::format("table[0 @ 8L * sext<i64>({} & 63)]", integer(0));
      return chance(20) ? "fpext<f64>(c[" + subscript() + "])"
                        : pick<std::string>({"a[", "b[", "b["}) + subscript() + "]";
    }
    const std::string left = real(depth - 1);
    if (chance(8)) return "sqrt(llvm.fabs(" + left + "))";
    if (chance(4)) return "cos.errno(" + left + ")";
    if (chance(10)) return fmt::format("({} ? {} : {})", condition(), left, real(0));
    return chance(30) ? fmt::format("fma({}, 0.37, 0.41 * {})", left, real(0))
                      : fmt::format("(0.43 * ({} {} {}))", left, pick<char>({'+', '-'}), real(0));
  }

  std::string condition() {
    return chance(50) ? real(0) + " > 0.3" : fmt::format("({} & 3) == 1", integer(0));
  }

  std::string statement() {
    const bool isFloat = chance(50);
    const int depth = pick<int>({0, 1, 1, 2});
    std::string value = isFloat ? real(depth) : integer(depth);
    if (chance(6)) {
      const std::string delayed = variable(isFloat);
      return fmt::format("{}[{}] = {}\n{} = {}\n", isFloat ? "a" : "x", subscript(), delayed,
                         delayed, value);
    }
    if (chance(15)) {
      const std::string cell = declare(isFloat ? "f64" : "i32");
      return fmt::format("{} = {}\n{}", cell, value, statement());
    }
    std::string target =
        chance(20) ? variable(isFloat) : (isFloat ? "a[" : "x[") + subscript() + "]";
    if (isFloat && usesRows_ && chance(35)) target = rowCell();
    if (!isFloat && dependsOnData_ && chance(15)) target = bin();
    if (chance(35)) {
      value = isFloat ? fmt::format("fma({}, 0.11, 0.8 * {})", value, target)
                      : fmt::format(fmt::runtime(pick<std::string>({"{} + {}", "max({}, {})"})),
                                    target, value);
    } else if (chance(20)) {
      target = (isFloat ? "c[" : "z[") + subscript() + "]";
      value = (isFloat ? "fptrunc<f32>(" : "narrow<i16>(") + value + ")";
    }
    std::string assignment = target + " = " + value + "\n";
    if (chance(12)) {
      const std::string test = "if (" + condition() + ") ";
      return test + assignment + (chance(40) ? test + "x[" + subscript() + "] = 5\n" : "");
    }
    if (chance(10))
      return fmt::format("if ({} + {} >= {}) {{\n{}}}\n", pick(counters_), pick(counters_), size(),
                         assignment);
    return assignment;
  }

  std::mt19937_64 random_;
  std::size_t depthLimit_ = 1;
  int names_ = 0;
  bool usesParameter_ = false;
  bool usesRows_ = false;
  bool dependsOnData_ = false;
  /// The subscripts that a local has for a time loop and for flags, which memory does not use.
  std::string scopeWithoutCounters_;
  std::string declarations_;
  std::vector<std::string> counters_;
  std::vector<Variable> variables_;
};

} // namespace

RandomProgram randomProgram(std::uint64_t seed) { return TreeWriter(seed).write(); }

} // namespace loopswap::test
