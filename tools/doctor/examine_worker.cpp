#include "tools/doctor/examine_worker.h"

#include "runtime/jit/run_jobs.h"
#include "runtime/support/path_setting.h"
#include "tools/report/text_table.h"
#include "tools/wrapper/installation.h"
#include "tools/wrapper/process.h"

#include <unistd.h>

namespace loopswap::doctor {
namespace {

using Clock = std::chrono::steady_clock;

/// Why it gave no answer; empty if it gave one.
std::string askWorker(const std::filesystem::path& program) {
  jit::WorkerOptions options{.spawn = {{program, "serve"}}, .jobLimit = std::chrono::seconds(20)};
  for (char** variable = environ; *variable != nullptr; ++variable)
    options.spawn.environment.emplace_back(*variable);
  jit::WorkerClient worker(std::move(options));
  // An empty region takes it through LLVM as far as a refusal.
  const protocol::Reply reply = jit::runJobs(worker, 0, {}, {protocol::Job{}}).front();
  if (reply.outcome != protocol::Outcome::Failed) return "";
  return worker.breakdown().empty() ? reply.reason.text : worker.breakdown();
}

} // namespace

std::optional<std::filesystem::path> findWorker() {
  const char* named = std::getenv("LOOPSWAP_WORKER");
  if (named != nullptr && !trimmed(named).empty() && !meansNoPath(named)) return trimmed(named);
  return wrapper::findPart(wrapper::Part::Worker);
}

bool examineWorker(std::ostream& out, const std::optional<std::filesystem::path>& program) {
  out << "Worker\n";
  const Clock::time_point start = Clock::now();
  const std::string problem = program ? askWorker(*program) : "loopswap-worker is missing";
  if (problem.empty()) {
    const std::chrono::duration<double, std::nano> took = Clock::now() - start;
    out << "  " << report::printable(program->string()) << " answers in "
        << report::duration(took.count()) << ".\n\n";
    return true;
  }
  out << "  Problem: " << report::printable(problem) << '\n';
  // The dynamic loader says here which library it lacks.
  if (program && problem.ends_with("died"))
    if (const std::string said = trimmed(wrapper::runProcess({*program}, "").diagnostics);
        !said.empty() && !said.starts_with("loopswap-worker is started"))
      out << "  It says: " << report::printable(said) << '\n';
  out << "  Remedy: reinstall loopswap and LLVM's shared library, correct LOOPSWAP_WORKER, or "
         "raise "
         "`ulimit -v`.\n"
         "  Until then, programs run their original loops or stored winners.\n\n";
  return false;
}

} // namespace loopswap::doctor
