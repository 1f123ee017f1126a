#include "runtime/store/store.h"
#include "tools/cli/commands.h"
#include "tools/cli/list_regions.h"
#include "tools/wrapper/installation.h"
#include "tools/wrapper/process.h"
#include "tools/wrapper/temporary_directory.h"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

namespace loopswap::cli {
namespace {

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

nlohmann::json parseSizes(const std::vector<std::string>& settings) {
  nlohmann::json sizes = nlohmann::json::object();
  for (const std::string& text : settings) {
    const std::optional<SizeSetting> setting = parseSizeSetting(text);
    if (!setting || setting->values.size() != 1)
      throw CLI::ValidationError("--set takes NAME=INTEGER, not '" + text + "'");
    for (const std::string& name : setting->names) sizes[name] = setting->values.front();
  }
  return sizes;
}

/// Gives the file from which the worker reads the schedules, which may be too long for an argument.
std::string writeSchedules(const std::string& option, const std::string& directory) {
  if (option.empty()) return "";
  const protocol::Bytes text = option.starts_with('@')
                                   ? store::readFile(option.substr(1))
                                   : protocol::Bytes(option.begin(), option.end());
  if (text.empty()) throw std::runtime_error(option.substr(1) + " is empty");
  const std::string file = directory + "/schedules";
  store::replaceFile(file, text);
  return file;
}

int runExplain(const ExplainRequest& request) {
  const nlohmann::json sizes = parseSizes(request.sizes);
  const std::string worker = wrapper::requirePart(wrapper::Part::Worker);
  const wrapper::TemporaryDirectory scratch;
  const auto listing = listRegions(request.file, request.kernels, request.flags, scratch.path());
  if (!listing) return 1;
  const nlohmann::json forWorker{{"listing", *listing},
                                 {"sizes", sizes},
                                 {"schedules", writeSchedules(request.schedule, scratch.path())},
                                 {"caches", request.caches},
                                 {"code", request.code},
                                 {"fast", request.fast},
                                 {"threads", request.threads},
                                 {"line", request.line}};
  const wrapper::ProcessResult outcome = wrapper::runProcess(
      {worker, "explain", forWorker.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)},
      std::nullopt);
  std::cerr << outcome.diagnostics;
  return outcome.status == 0 ? 0 : 1;
}

} // namespace

void addExplainCommand(CLI::App& app) {
  const auto request = std::make_shared<ExplainRequest>();
  CLI::App& command = addCommand(
      app, "explain", "Show a kernel's loops, dependences, candidates and predicted misses",
      "loopswap explain matmul.c --kernel matmul --set n=1024 -- -march=native");
  command.add_option("FILE", request->file, "C, C++ or Fortran source, or LLVM IR or bitcode")
      ->required()
      ->check(CLI::ExistingFile);
  command.add_option("FLAGS", request->flags, "For the compiler, after --");
  command.add_option("--kernel", request->kernels, "A function to explain; by default, all")
      ->allow_extra_args(false);
  command.add_option("--set", request->sizes, "A size, as NAME=VALUE")->allow_extra_args(false);
  command.add_option("--line", request->line, "Only the nest that starts on this line");
  command.add_option("--schedule", request->schedule,
                     "Apply this schedule or that in @FILE, or say why not");
  command.add_option("--show", request->code, "Also show LLVM IR, assembly or the full tree")
      ->check(CLI::IsMember({"ir", "asm", "tree"}));
  command.add_option("--caches", request->caches, "Predict for other caches, as L1=48K/12,L2=2M")
      ->envname("LOOPSWAP_CACHES");
  command.add_option("--threads", request->threads, "Plan for this many threads")
      ->check(CLI::Range(1U, 4096U));
  command.add_flag("--fast", request->fast, "Plan as LOOPSWAP_FP=fast would");
  command.callback([request] {
    if (const int status = runExplain(*request); status != 0) throw CLI::RuntimeError(status);
  });
}

} // namespace loopswap::cli
