#include "tests/raise/kernels.h"

#include "passes/tree/interpret.h"

#include <bit>
#include <cerrno>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <random>

namespace loopswap::test {
namespace {

using protocol::InputRole;
using protocol::Word;

constexpr const char* prelude = R"(
double sqrt(double), log(double), pow(double, double), fabs(double);
#define MIN(p, q) ((p) < (q) ? (p) : (q))
#define MAX(p, q) ((p) > (q) ? (p) : (q))
)";

std::string nameOf(std::size_t kernel) { return "kernel" + std::to_string(kernel); }

void compile(std::vector<llvm::StringRef> arguments) {
  arguments.insert(arguments.begin(), {CLANG_PATH, "-w", "-ffp-contract=off"});
  if (llvm::sys::ExecuteAndWait(CLANG_PATH, arguments) != 0)
    throw std::runtime_error("the test's kernels do not compile");
}

struct Memory {
  static constexpr std::size_t middle = 8192;
  static constexpr std::size_t inputCount = 7;
  static constexpr std::size_t rowCount = 32;

  Memory(int n, int m) : reals(6 * middle), integers(4 * middle) {
    std::minstd_rand random(1); // NOLINT(cert-msc*): both runs must start alike
    for (double& real : reals) real = (static_cast<double>(random() % 2000) / 700) - 1;
    for (int& integer : integers) integer = static_cast<int>(random() % 12);
    for (std::size_t i = 0; i < rowCount; ++i)
      rows.push_back(&reals[(4 * middle) + (i * 7 % 32 * 64)]);
    frame = {static_cast<Word>(n),
             static_cast<Word>(m),
             std::bit_cast<Word>(&reals[middle]),
             std::bit_cast<Word>(&reals[3 * middle]),
             std::bit_cast<Word>(&integers[middle]),
             std::bit_cast<Word>(&integers[3 * middle]),
             std::bit_cast<Word>(rows.data())};
    frame.resize(inputCount + 8);
  }

  [[nodiscard]] bool sameAs(const Memory& other) const {
    const auto same = [](double p, double q) {
      return std::bit_cast<Word>(p) == std::bit_cast<Word>(q) || (std::isnan(p) && std::isnan(q));
    };
    return std::ranges::equal(reals, other.reals, same) && integers == other.integers &&
           std::equal(frame.begin() + inputCount, frame.end(), other.frame.begin() + inputCount);
  }

  std::vector<double> reals;
  std::vector<int> integers;
  std::vector<double*> rows;
  std::vector<Word> frame;
};

} // namespace

struct Kernels::State {
  std::vector<std::vector<std::uint8_t>> bitcodes;
  std::unique_ptr<void, int (*)(void*)> library{nullptr, dlclose};

  void extract(const llvm::Module& all, const std::string& name) {
    llvm::ValueToValueMapTy copies;
    const auto one = llvm::CloneModule(
        all, copies, [&](const llvm::GlobalValue* global) { return global->getName() == name; });
    one->getFunction(name)->setName(protocol::regionFunctionName);
    std::string bytes;
    llvm::raw_string_ostream stream(bytes);
    llvm::WriteBitcodeToFile(*one, stream);
    bitcodes.emplace_back(bytes.begin(), bytes.end());
  }
};

Kernels::Kernels(const std::vector<std::string>& bodies) : state_(std::make_unique<State>()) {
  llvm::SmallString<128> created;
  if (llvm::sys::fs::createUniqueDirectory("loopswap-raise", created))
    throw std::runtime_error("there is no temporary directory");
  const std::string folder(created);
  const std::string source = folder + "/kernels.c";
  std::ofstream file(source);
  file << prelude;
  for (std::size_t i = 0; i < bodies.size(); ++i)
    file << "#line 1\nint " << nameOf(i)
         << "(int n, int m, double* a, double* b, int* x, unsigned* restrict y, double** rows, "
            "long* out) {"
         << bodies[i] << "\nreturn 1; }\n";
  file.close();
  compile({"-O0", "-shared", "-fPIC", source, "-lm", "-o", folder + "/kernels.so"});
  compile({"-O2", "-Xclang", "-disable-llvm-passes", "-gline-tables-only",
           "-fno-discard-value-names", "-emit-llvm", "-c", source, "-o", folder + "/kernels.bc"});
  state_->library.reset(dlopen((folder + "/kernels.so").c_str(), RTLD_NOW));
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const auto all = llvm::parseIRFile(folder + "/kernels.bc", problem, context);
  std::filesystem::remove_all(folder);
  if (!all || !state_->library) throw std::runtime_error("the test's kernels do not load");
  for (std::size_t i = 0; i < bodies.size(); ++i) state_->extract(*all, nameOf(i));
}

Kernels::~Kernels() = default;

Tree Kernels::raise(std::size_t kernel, int n, int m, InputRole role) const {
  std::vector roles{role, InputRole::Size};
  roles.resize(Memory::inputCount, InputRole::Pointer);
  std::vector inputs{static_cast<Word>(n), static_cast<Word>(m)};
  inputs.resize(Memory::inputCount);
  return raiseRegion(state_->bitcodes.at(kernel), roles, inputs);
}

bool Kernels::agrees(std::size_t kernel, const Tree& tree, int n, int m) const {
  const auto native = reinterpret_cast<int (*)(int, int, Word, Word, Word, Word, Word, Word*)>(
      dlsym(state_->library.get(), nameOf(kernel).c_str()));
  Memory expected(n, m);
  Memory actual(n, m);
  std::vector<Word>& f = expected.frame;
  errno = 0;
  const int exit = native(n, m, f[2], f[3], f[4], f[5], f[6], &f[Memory::inputCount]);
  const int expectedErrno = std::exchange(errno, 0);
  return interpretTree(tree, actual.frame.data()) == exit && errno == expectedErrno &&
         actual.sameAs(expected);
}

} // namespace loopswap::test
