#include "tools/cli/commands.h"
#include "tools/wrapper/installation.h"
#include "tools/wrapper/process.h"
#include "tools/wrapper/wrapper.h"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <charconv>
#include <filesystem>

namespace loopswap::cli {
namespace {

namespace fs = std::filesystem;

struct ExplainRequest {
  std::string file;
  std::vector<std::string> kernels;
  std::vector<std::string> sizes;
  std::vector<std::string> flags;
  std::string schedule;
  std::string caches;
  std::string code;
  bool fast = false;
  unsigned threads = 1;
  unsigned line = 0;
};

class TemporaryDirectory {
public:
  TemporaryDirectory() : path_((fs::temp_directory_path() / "loopswap-XXXXXX").string()) {
    if (mkdtemp(path_.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  [[nodiscard]] const std::string& path() const { return path_; }

private:
  std::string path_;
};

nlohmann::json parseSizes(const std::vector<std::string>& settings) {
  nlohmann::json sizes = nlohmann::json::object();
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    const char* end = setting.data() + setting.size();
    std::int64_t value = 0;
    const auto parsed = std::from_chars(setting.data() + (equals + 1), end, value);
    if (equals == std::string::npos || parsed.ec != std::errc() || parsed.ptr != end)
      throw CLI::ValidationError("--set takes NAME=INTEGER, not '" + setting + "'");
    sizes[setting.substr(0, equals)] = value;
  }
  return sizes;
}

wrapper::Compiler compilerFor(const fs::path& file) {
  const std::string extension = CLI::detail::to_lower(file.extension().string());
  if (extension.starts_with(".f")) return wrapper::Compiler::Fortran;
  return file.extension() == ".c" ? wrapper::Compiler::C : wrapper::Compiler::Cxx;
}

int runExplain(const ExplainRequest& request) {
  const nlohmann::json sizes = parseSizes(request.sizes);
  const std::optional<fs::path> worker = wrapper::findPart(wrapper::Part::Worker);
  if (!worker) throw std::runtime_error("loopswap-worker is missing from this installation");
  const TemporaryDirectory scratch;
  const wrapper::Compiler compiler = compilerFor(request.file);
  std::vector<std::string> arguments{"--list-regions",
                                     scratch.path(),
                                     "-O1",
                                     "-c",
                                     request.file,
                                     "-o",
                                     scratch.path() + "/unused.o"};
  if (compiler == wrapper::Compiler::Fortran)
    arguments.insert(arguments.end(), {"-module-dir", scratch.path()});
  for (const std::string& kernel : request.kernels)
    arguments.insert(arguments.end(), {"--kernel", kernel});
  arguments.insert(arguments.end(), request.flags.begin(), request.flags.end());
  if (wrapper::runCompiler(compiler, arguments, wrapper::Unnamed::EveryFunction) != 0) return 1;
  const fs::path listing = scratch.path() / fs::path(request.file).filename().concat(".json");
  if (!fs::exists(listing)) throw std::runtime_error(request.file + " has no functions");
  const nlohmann::json forWorker{{"listing", listing},           {"sizes", sizes},
                                 {"schedule", request.schedule}, {"caches", request.caches},
                                 {"code", request.code},         {"fast", request.fast},
                                 {"threads", request.threads},   {"line", request.line}};
  const wrapper::Outcome outcome =
      wrapper::runProcess({worker->string(), "explain", forWorker.dump()}, std::nullopt);
  std::cerr << outcome.diagnostics;
  return outcome.status == 0 ? 0 : 1;
}

} // namespace

void addExplainCommand(CLI::App& app) {
  const auto request = std::make_shared<ExplainRequest>();
  CLI::App& command = addCommand(
      app, "explain", "Show a kernel's loops, dependences, candidates and predicted misses",
      "loopswap explain matmul.c --kernel matmul --set n=1024 -- -march=native");
  command.add_option("FILE", request->file, "A C, C++ or Fortran source file")
      ->required()
      ->check(CLI::ExistingFile);
  command.add_option("FLAGS", request->flags, "For the compiler, after --");
  command.add_option("--kernel", request->kernels, "A function to explain; by default, all")
      ->allow_extra_args(false);
  command.add_option("--set", request->sizes, "A size, as NAME=VALUE")->allow_extra_args(false);
  command.add_option("--line", request->line, "Only the nest that starts on this line");
  command.add_option("--schedule", request->schedule, "Apply this schedule, or say why not");
  command.add_option("--show", request->code, "Also show LLVM IR, assembly or the full tree")
      ->check(CLI::IsMember({"ir", "asm", "tree"}));
  command.add_option("--caches", request->caches, "Predict for other caches, as L1=48K/12,L2=2M");
  command.add_option("--threads", request->threads, "Plan for this many threads")
      ->check(CLI::Range(1U, 4096U));
  command.add_flag("--fast", request->fast, "Plan as LOOPSWAP_FP=fast would");
  command.callback([request] {
    if (const int status = runExplain(*request); status != 0) throw CLI::RuntimeError(status);
  });
}

} // namespace loopswap::cli
