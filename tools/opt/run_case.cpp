#include "tools/opt/run_case.h"

#include "passes/analysis/resolve_aliases.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/error.h"
#include "passes/tree/parse.h"
#include "passes/tree/verify.h"
#include "tools/opt/bind_inputs.h"
#include "tools/opt/compare_values.h"
#include "tools/opt/select_passes.h"
#include "tools/opt/targets.h"
#include "tools/opt/views.h"

#include <fmt/core.h>
#include <llvm/Support/PrettyStackTrace.h>

#include <algorithm>

namespace loopswap::opt {
namespace {

const char* labelOf(Error::Kind kind) {
  switch (kind) {
  case Error::Kind::Bug: return "internal error";
  case Error::Kind::BadInput: return "bad input";
  case Error::Kind::Limit: return "over a limit";
  case Error::Kind::Unsupported: return "unsupported";
  case Error::Kind::Undecided:
  case Error::Kind::Timeout: return "unknown";
  case Error::Kind::Refused: break;
  }
  return "refused";
}

std::string describe(const Error& error) {
  const std::string line = error.line() != 0 ? fmt::format("line {}: ", error.line()) : "";
  return fmt::format("{}: {}{}", labelOf(error.kind()), line, error.what());
}

Tree readTree(const std::string& text) {
  Tree tree = parseTree(text);
  try {
    verifyTree(tree);
  } catch (const Error& error) {
    // The verifier takes a malformed tree for a fault of ours, but this one is the user's.
    throw Error(Error::Kind::BadInput, error.what(), error.line());
  }
  return tree;
}

class CaseRunner {
public:
  CaseRunner(const InputCase& input, const Options& options, PassTimes& times)
      : input_(input), region_(std::get_if<IrRegion>(&input.program)), options_(options),
        target_(targetNamed(options.target)), passes_(passesToRun(options, region_ == nullptr)),
        printedAfter_(passesToPrintAfter(options, passes_)) {
    for (const std::string& name : splitList(options.print)) views_.push_back(viewNamed(name));
    instrumentation_.verify = options.verifyEach;
    if (options.timePasses)
      instrumentation_.time = [&times](const Pass& pass, double seconds) {
        times[&pass] += seconds;
      };
    if (!printedAfter_.empty())
      instrumentation_.dump = [this](const Pass& pass, const PassState&) { printAfter(pass); };
  }

  std::string run() {
    try {
      load();
      runPasses();
      if (printedAfter_.empty() && !options_.expectError) print();
    } catch (const Error& error) {
      if (!options_.expectError || error.kind() == Error::Kind::Bug)
        return (running_ != nullptr ? fmt::format("{}: ", running_->name) : "") + describe(error);
      fmt::print("{}\n", describe(error));
      return "";
    }
    if (options_.expectError) return "an error was expected, but there is none";
    try {
      return options_.checkValues ? checkValues() : "";
    } catch (const Error& error) {
      return std::string("the values cannot be checked: ") + error.what();
    }
  }

private:
  void load() {
    if (region_ != nullptr) {
      inputs_ = bindInputs(options_, *region_);
      state_.bitcode = region_->bitcode;
    } else {
      original_ = state_.tree = readTree(std::get<std::string>(input_.program));
      inputs_ = bindInputs(options_, *original_);
    }
    state_.roles = inputs_.roles;
    state_.inputs = inputs_.values;
    state_.fastMath = options_.fastMath;
    state_.isRun = options_.isRun;
    state_.schedule = parseSchedule(options_.schedule);
    state_.target = &target_;
    state_.codeOptions.form = CodeForm::Assembly;
  }

  void runPasses() {
    for (const Pass* pass : passes_) {
      running_ = pass;
      runPass(*pass, state_, instrumentation_);
      if (state_.refusal) throw Error(Error::Kind::Unsupported, *state_.refusal);
      if (!original_) original_ = state_.tree;
    }
    running_ = nullptr;
  }

  void print() const {
    for (const View view : views_) fmt::print("{}", view(state_));
  }

  void printAfter(const Pass& pass) const {
    if (!printedAfter_.contains(&pass)) return;
    if (printedAfter_.size() > 1) fmt::print("// after {}\n", pass.name);
    print();
  }

  /// Machine code is made for this machine, whatever the target, since it has to run here.
  [[nodiscard]] std::string checkValues() const {
    if (!original_) throw Error(Error::Kind::BadInput, "the passes made no tree");
    if (region_ != nullptr && region_->hasTables)
      throw Error(Error::Kind::Unsupported, "the region reads constant tables");
    const protocol::Guard guard =
        state_.guard ? *state_.guard : resolveAliases(*original_, inputs_.values).guard;
    const ReferenceCall call{*original_, guard, inputs_.setup, inputs_.values};
    std::fflush(stdout);
    const llvm::PrettyStackTraceString note(
        "Checking values. A fault here is an access outside the arrays, or to a read-only one.");
    if (region_ != nullptr) {
      const std::string difference = compareWithRegion(call, region_->bitcode);
      if (!difference.empty()) return "the IR does not do what its tree does: " + difference;
      if (passes_.back()->group == PassGroup::Raise) return "";
    }
    const bool hasLocals = std::ranges::any_of(state_.tree->arrays, [](const auto& entry) {
      return entry.second.storage == Storage::Local;
    });
    const Tree finished = hasLocals ? arrangeStorage(*state_.tree, {}) : *state_.tree;
    const std::string difference =
        compareWithVariant(call, lower(finished, hostTarget()), state_.stepCount);
    return difference.empty() ? "" : "the result does not do what the input does: " + difference;
  }

  const InputCase& input_;
  /// Null if the input is tree text.
  const IrRegion* region_;
  const Options& options_;
  Target target_;
  std::vector<const Pass*> passes_;
  std::set<const Pass*> printedAfter_;
  std::vector<View> views_;
  PassInstrumentation instrumentation_;
  BoundInputs inputs_;
  PassState state_;
  /// The tree as it was read or raised.
  std::optional<Tree> original_;
  const Pass* running_ = nullptr;
};

} // namespace

std::string runCase(const InputCase& input, const Options& options, PassTimes& times) {
  return CaseRunner(input, options, times).run();
}

} // namespace loopswap::opt
