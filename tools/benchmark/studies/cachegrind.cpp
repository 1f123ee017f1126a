#include "tools/benchmark/studies/cachegrind.h"

#include "passes/tree/walk.h"

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <fmt/format.h>
#include <fstream>
#include <sstream>

namespace loopswap::corpus {
namespace {

/// The arrays keep their addresses modulo this.
constexpr std::uint64_t arenaBytes = 1U << 26U;

std::string cName(std::string text) {
  std::ranges::replace(text, '.', '_');
  return text;
}

/// Knows the arithmetic of the corpus, and no more.
class CWriter {
public:
  explicit CWriter(const Tree& tree) : tree_(tree) {}

  [[nodiscard]] std::string write(const Body& body) const {
    std::string text;
    for (const NodePtr& node : body) {
      if (const Statement* statement = node->statement())
        text += fmt::format("{} = {};\n", write(statement->target), write(statement->value));
      if (const Loop* loop = node->loop()) text += head(*loop) + write(loop->body) + "}\n";
      if (const Guarded* guarded = node->guarded()) {
        for (const Affine& condition : guarded->conditions)
          text += fmt::format("if ({} >= 0) ", cName(condition.text()));
        text += "{\n" + write(guarded->body) + "}\n";
      }
    }
    return text;
  }

private:
  static std::string head(const Loop& loop) {
    std::string first = "-1000000000L";
    std::string last = "1000000000L";
    for (const Affine& bound : loop.bounds) {
      const std::int64_t factor = bound.factorOf(loop.counter);
      const std::string limit =
          fmt::format("down({}, {})", cName(bound.without(loop.counter).text()), std::abs(factor));
      if (factor > 0) first = fmt::format("max({}, -{})", first, limit);
      if (factor < 0) last = fmt::format("min({}, {})", last, limit);
    }
    return fmt::format("for (long {0} = {1}; {0} <= {2}; ++{0}) {{\n", cName(loop.counter), first,
                       last);
  }

  [[nodiscard]] std::string write(const Access& access) const {
    return fmt::format("*(double*)(at_{} + {})", cName(access.array),
                       cName(byteOffsetOf(access, tree_.array(access.array)).text()));
  }

  [[nodiscard]] std::string write(const Expr& expr) const {
    if (expr->op == Op::Load) return write(expr->access);
    if (expr->op == Op::Constant) return fmt::format("{:#}", std::bit_cast<double>(expr->bits));
    const std::map<Op, char> signs{
        {Op::FAdd, '+'}, {Op::FSub, '-'}, {Op::FMul, '*'}, {Op::FDiv, '/'}};
    return fmt::format("({} {} {})", write(expr->operands.at(0)), signs.at(expr->op),
                       write(expr->operands.at(1)));
  }

  const Tree& tree_;
};

std::string programOf(const Instance& instance) {
  std::string arrays;
  for (const auto& [name, array] : instance.tree.arrays) {
    if (array.storage == Storage::Memory)
      arrays += fmt::format("char* at_{} = arena + {};\n", cName(name),
                            instance.inputs[array.input] % arenaBytes);
    else
      arrays +=
          fmt::format("{} _Alignas(64) char at_{}[{}];\n",
                      array.storage == Storage::Scratch ? "static" : "", cName(name), array.bytes);
  }
  return fmt::format(R"(#include <stdlib.h>
static long min(long a, long b) {{ return a < b ? a : b; }}
static long max(long a, long b) {{ return a > b ? a : b; }}
static long down(long a, long b) {{ return b == 1 ? a : a / b - (a % b < 0); }}
__attribute__((always_inline)) static inline void kernel(char* arena) {{ {0} {1} }}
__attribute__((noinline)) void warm(char* arena) {{ kernel(arena); }}
__attribute__((noinline)) void measured(char* arena) {{ kernel(arena); }}
int main(void) {{
  char* arena = aligned_alloc({2}, {2});
  warm(arena);
  measured(arena);
}}
)",
                     arrays, CWriter(instance.tree).write(instance.tree.body), arenaBytes);
}

} // namespace

double missesInProfile(std::istream& profile, const std::function<bool(std::string_view)>& counts) {
  double misses = 0;
  bool measured = false;
  for (std::string line; std::getline(profile, line);) {
    if (line.starts_with("fn=")) measured = counts(std::string_view(line).substr(3));
    // The source line, then Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw.
    std::array<double, 10> columns{};
    std::istringstream numbers(line);
    for (double& column : columns) numbers >> column;
    if (measured) misses += columns[5] + columns[8];
  }
  return misses;
}

double cachegrindMisses(const Instance& instance, const CacheLevel& level) {
  std::string folder = std::filesystem::temp_directory_path() / "loopswap-cachegrind-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot create " + folder);
  const std::filesystem::path home = std::filesystem::current_path();
  std::filesystem::current_path(folder);
  std::ofstream("kernel.c") << programOf(instance);
  const std::string command = fmt::format(
      "clang-22 -O2 -w kernel.c -o kernel && valgrind -q --tool=cachegrind --cache-sim=yes "
      "--D1={},{},{} --cachegrind-out-file=profile --log-file=log ./kernel",
      level.bytes, level.ways, level.lineBytes);
  const int status = std::system(command.c_str()); // NOLINT(bugprone-command-processor): our text
  std::ifstream profile("profile");
  std::filesystem::current_path(home);
  if (status != 0) throw std::runtime_error("this failed in " + folder + ": " + command);
  std::filesystem::remove_all(folder);
  return missesInProfile(profile, [](std::string_view function) { return function == "measured"; });
}

} // namespace loopswap::corpus
