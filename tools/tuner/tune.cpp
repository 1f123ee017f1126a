#include "tools/tuner/tune.h"

#include "runtime/engine/process/process_host.h"
#include "runtime/engine/process/process_info.h"
#include "tools/report/text_table.h"
#include "tools/tuner/deep_search.h"
#include "tools/tuner/generate_calls.h"
#include "tools/tuner/results.h"
#include "tools/tuner/signals.h"

#include <nlohmann/json.hpp>

#include <sys/stat.h>

#include <fstream>
#include <iostream>

namespace loopswap::tuner {
namespace {

/// A shape with less of the time in all hot loops cannot repay a search.
constexpr double leastShare = 0.002;
/// The share of the budget that making up calls may take.
constexpr double generatingShare = 0.5;

struct Task {
  CapturedCall call;
  /// Its share of the time in all hot loops; 0 for made-up calls.
  double share = 0;
  /// Whether the store has the results of an earlier search.
  bool tunedBefore = false;
  std::optional<SearchStatus> result;

  [[nodiscard]] std::string& problem() { return call.capture.problem; }
};

/// Gives the shapes that are hot enough, the hottest first.
std::list<Task> planTasks(std::vector<CapturedCall> calls) {
  std::vector<const capture::Capture*> captures;
  captures.reserve(calls.size());
  for (const CapturedCall& call : calls) captures.push_back(&call.capture);
  const double totalNs = capture::timeInAll(captures);
  std::list<Task> tasks;
  for (CapturedCall& call : calls) {
    const double share = totalNs > 0 ? call.capture.totalNs / totalNs : 0;
    if (totalNs > 0 && share < leastShare) continue;
    if (call.initializes) call.capture.problem = "it only initializes";
    tasks.push_back({std::move(call), share});
  }
  tasks.sort([](const Task& a, const Task& b) { return a.share > b.share; });
  return tasks;
}

ShapeProfile profileOf(const Task& task, const std::filesystem::path& store) {
  const capture::Capture& capture = task.call.capture;
  ShapeProfile profile{.weight = task.share > 0 ? task.share : 1,
                       .callNs = capture.typicalNs,
                       .dataBytes = capture::totalBytes(capture.extents)};
  const std::optional<store::Entry> stored = StoreEntryHandle(store, capture.entry).read();
  if (!stored) return profile;
  const auto variants = static_cast<unsigned>(
      std::ranges::count_if(stored->measurements, [](const protocol::Measurement& measurement) {
        return measurement.schedule != protocol::originalSchedule;
      }));
  profile.storedTurns = (variants + TrialLog::batchSize - 1) / TrialLog::batchSize;
  if (stored->winnerNs > 0 && stored->winnerNs < stored->originalNs)
    profile.storedRatio = stored->winnerNs / stored->originalNs;
  return profile;
}

/// A task that can be tuned, and its search from its first turn on.
struct RunningTask {
  Task* task;
  std::unique_ptr<DeepSearch> search;

  /// Runs `work` on the search. If that fails, the task is given up and false is returned.
  bool attempt(const std::function<void(DeepSearch&)>& work) {
    try {
      work(*search);
      return true;
    } catch (const std::exception& error) {
      task->problem() = stopRequested ? "interrupted" : error.what();
      search.reset();
      return false;
    }
  }

  void finish(double budgetNs) {
    if (!task->problem().empty()) return;
    const double callNs = task->call.capture.typicalNs;
    if (!search && stopRequested)
      task->problem() = "interrupted before its turn";
    else if (!search && 2 * callNs > std::max(budgetNs, SearchScheduler::firstVariantNs))
      task->problem() = "one call takes too long for the budget: " + report::duration(callNs);
    else if (!search)
      task->problem() = "the budget ran out";
    else if (attempt([&](DeepSearch& each) { task->result = each.finish(); }) && !task->result)
      task->problem() = stopRequested ? "interrupted" : search->whyUnfinished();
  }
};

void runTasks(std::list<Task>& tasks, SearchContext& context, const TimeLimit& budget,
              double budgetNs) {
  std::vector<RunningTask> running;
  std::vector<ShapeProfile> profiles;
  for (Task& task : tasks) {
    if (!task.problem().empty()) continue;
    running.push_back({&task});
    profiles.push_back(profileOf(task, context.store));
    task.tunedBefore = profiles.back().storedTurns > 0;
  }
  SearchScheduler scheduler(profiles, budgetNs, capture::mostBytes());
  while (!stopRequested) {
    const double startNs = budget.elapsedNs();
    const std::optional<ShapeTurn> turn = scheduler.next(startNs);
    if (!turn) break;
    for (const std::size_t shape : turn->toClose) running[shape].search->close();
    context.originalCompiler.keepSuspended();
    for (const RunningTask& each : running)
      if (each.search) each.search->keepSuspended();
    RunningTask& current = running[turn->shape];
    context.progress.begin(titleOf(current.task->call.capture.entry));
    if (!current.search) current.search = std::make_unique<DeepSearch>(context, current.task->call);
    TurnReport report{.ending = TurnReport::Ending::Failed};
    current.attempt([&](DeepSearch& search) { report = search.take(*turn); });
    report.tookNs = budget.elapsedNs() - startNs;
    scheduler.record(*turn, report);
  }
  for (RunningTask& each : running) each.finish(budgetNs);
}

std::vector<ShapeResult> resultsOf(const std::list<Task>& tasks) {
  std::vector<ShapeResult> results;
  results.reserve(tasks.size());
  for (const Task& task : tasks) results.push_back({&task.call.capture, task.share, task.result});
  return results;
}

/// A program links the winners on its list as it starts, so that even one short call gains.
void listForPreloading(const std::list<Task>& tasks, const store::Store& target) {
  std::map<std::string, std::vector<store::Address>> byProgram;
  for (const Task& task : tasks)
    if (const capture::Capture& call = task.call.capture;
        (task.result || task.tunedBefore) && !call.program.empty())
      byProgram[call.program].push_back({call.entry.key.region, store::nameOf(call.entry)});
  for (const auto& [program, addresses] : byProgram) target.noteUse(program, addresses);
}

/// The export also holds the other shapes of the same code, so that runs on several inputs add up.
void exportWinners(const std::list<Task>& tasks, const store::Store& source,
                   const std::string& file) {
  std::set<std::string> regions;
  for (const Task& task : tasks) regions.insert(task.call.capture.entry.key.region);
  std::vector<store::Entry> entries;
  for (const std::string& region : regions)
    std::ranges::move(source.load(region).entries, std::back_inserter(entries));
  for (store::Entry& entry : entries) store::dropObject(entry);
  const protocol::Bytes bytes = store::encodeEntries(entries);
  if (std::filesystem::exists(file) && !std::filesystem::is_regular_file(file)) {
    if (std::ofstream(file)
            .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes))
            .flush())
      return;
    throw std::system_error(errno, std::generic_category(), "cannot write " + file);
  }
  // The file is replaced whole, since ranks may write at once, and the old one may be all that is
  // left.
  const mode_t mask = umask(0);
  umask(mask);
  struct stat old{};
  const mode_t mode = stat(file.c_str(), &old) == 0 ? old.st_mode & 0777 : 0666 & ~mask;
  store::replaceFile(std::filesystem::weakly_canonical(file), bytes);
  chmod(file.c_str(), mode);
}

} // namespace

int tune(const nlohmann::json& request) {
  const double budgetNs = 1e9 * request.at("budget").get<double>();
  const TimeLimit budget(budgetNs);
  const engine::Config config =
      engine::parseConfig(engine::environmentSettings(), engine::allowedProcessors());
  const std::filesystem::path store = request.at("store").get<std::string>();
  const std::filesystem::path worker =
      config.worker.empty() ? request.at("worker").get<std::string>() : config.worker.string();
  const bool madeUp = request.contains("listing");
  std::list<Task> tasks;
  double runNs = 0;
  if (madeUp) {
    for (const std::string& problem : config.problems) std::cerr << "loopswap: " + problem + "\n";
    BlockingWorkerClient workerClient(worker);
    const TimeLimit limit(generatingShare * std::max(budgetNs, SearchScheduler::firstVariantNs));
    tasks = planTasks(generateCalls(request, config, workerClient, limit));
  } else {
    CapturedRun run = loadCaptures(request.at("captures").get<std::string>());
    runNs = run.runNs;
    tasks = planTasks(std::move(run.calls));
  }
  if (tasks.empty())
    throw std::runtime_error(
        std::string(madeUp ? "the file has no loop that can be tuned"
                           : "no hot loop ran. Either the program was not built with 'loopswap cc "
                             "--kernel NAME' or '--auto', or it was built with '--winners', or its "
                             "loops took under 0.2 ms") +
        ". 'loopswap explain FILE' says which loops can be tuned, and why the others cannot");

  engine::ProcessHost host(config);
  std::uint32_t threads = 1;
  for (const Task& task : tasks) threads = std::max(threads, task.call.capture.entry.key.threads);
  if (threads > 1) host.startThreads(request.at("parallel").get<std::string>(), threads);
  const std::unique_ptr<jit::Linker> linker = jit::makeOrcLinker(jit::Symbols::Off);
  Progress progress(budget, request.at("budget"), request.at("terminal"), request.at("details"));
  BlockingWorkerClient originalCompiler(engine::programPath());
  SearchContext context{worker, originalCompiler, *linker, host, progress, store};
  runTasks(tasks, context, budget, budgetNs);
  const std::vector<ShapeResult> results = resultsOf(tasks);
  printResults(results, progress, request.at("color"), request.at("details"));
  listForPreloading(tasks, store::Store(store));

  const bool any = std::ranges::any_of(tasks, [](auto& task) { return task.result.has_value(); });
  if (const std::string output = request.at("output"); any && !output.empty()) {
    exportWinners(tasks, store::Store(store), output);
    progress.say("wrote " + output + "; link with --winners and that file to build them in");
  }
  if (any && request.at("store_lasts"))
    progress.say(stopRequested ? "interrupted; the results so far are in the store, and the same "
                                 "command goes on from them"
                               : "the winners are in the store, where the next run finds them");
  if (any)
    std::cerr << report::emphasized(expectedSpeedUpText(results, runNs), report::Emphasis::Strong,
                                    request.at("color")) +
                     "\n";
  return stopRequested ? 128 + stopSignal : any ? 0 : 1;
}

} // namespace loopswap::tuner
