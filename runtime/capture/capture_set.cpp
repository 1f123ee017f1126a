#include "runtime/capture/capture_set.h"

#include "runtime/capture/copy_memory.h"
#include "runtime/engine/context/context.h"
#include "runtime/engine/process/process_info.h"
#include "runtime/jit/run_jobs.h"
#include "runtime/support/keep_errno.h"
#include "runtime/support/report_without_memory.h"
#include "runtime/support/signals_blocked.h"
#include "runtime/wire/unpack_bitcode.h"

#include <algorithm>
#include <cfenv>
#include <csignal>

namespace loopswap::capture {
namespace {

namespace fs = std::filesystem;
using protocol::InputRole;
using protocol::Word;

/// Each shape costs the application a wait for the worker, so their number is limited.
constexpr std::size_t maxRecords = 512;

/// Keeps the thread's errno, signals and floating-point state. The application must not notice that
/// a call is being saved, nor reenter that work from a signal handler.
class ThreadStateGuard {
public:
  ThreadStateGuard() {
    sigpending(&pending_);
    std::feholdexcept(&floats_);
  }
  ~ThreadStateGuard() {
    // A write past the limit on file sizes raises this, and would kill the application.
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, SIGXFSZ);
    if (const timespec noWait{}; !sigismember(&pending_, SIGXFSZ))
      sigtimedwait(&ours, nullptr, &noWait);
    std::fesetenv(&floats_);
  }
  ThreadStateGuard(const ThreadStateGuard&) = delete;
  ThreadStateGuard& operator=(const ThreadStateGuard&) = delete;

private:
  KeepErrno errno_;
  SignalsBlocked blocked_;
  sigset_t pending_{};
  std::fenv_t floats_{};
};

jit::WorkerOptions workerOptions(const engine::Config& config) {
  const fs::path program = config.worker.empty()
                               ? engine::findCompanion("loopswap-worker", "../tools/worker")
                               : config.worker;
  return {.spawn = {{program, "serve"}, engine::workerEnvironment()}};
}

store::Entry entryFor(const dispatch::Shape& shape, const Word* frame, const engine::Config& config,
                      const std::string& cpu) {
  const protocol::RegionDescriptor& region = shape.region->descriptor;
  const dispatch::Sizes& sizes = *shape.sizes;
  store::Entry entry{.kernel = region.kernel, .file = region.file, .line = region.line};
  entry.key = {.region = store::hashText(region),
               .cpu = cpu,
               .fastMath = config.fastMath || (region.flags & protocol::FastMathRequested) != 0,
               .threads = config.threads,
               .inputs = {sizes.inputs.begin(), sizes.inputs.end()},
               .sizes = {sizes.values, sizes.values + sizes.inputs.size()}};
  entry.request = {.bitcode = protocol::unpackBitcode(region, shape.region->bitcode),
                   .roles = {region.inputRoles, region.inputRoles + region.inputCount},
                   .inputs = {frame, frame + region.inputCount},
                   .options = {entry.key.fastMath, config.threads, false, config.caches}};
  entry.request.options.originalHasVectors = (region.flags & protocol::OriginalIsScalar) == 0;
  std::ranges::replace(entry.request.roles, InputRole::Size, InputRole::Bound);
  for (const std::uint32_t input : sizes.inputs) {
    entry.request.roles[input] = InputRole::Size;
    entry.sizeNames.emplace_back(region.inputNames[input]);
  }
  store::forgetData(entry.request);
  return entry;
}

} // namespace

CaptureSet::CaptureSet(fs::path directory, engine::Config config, dispatch::Arena& arena)
    : directory_(std::move(directory)), config_(std::move(config)), arena_(arena),
      worker_(workerOptions(config_)), cpu_(engine::describeCpu()) {}

/// Runs `work` under the lock, unless this is a forked child. Only the first failure is reported.
template <class Work> void CaptureSet::exclusively(const Work& work) noexcept {
  if (getpid() != process_) return;
  const ThreadStateGuard threadState;
  const std::scoped_lock lock(mutex_);
  clock_.pause();
  try {
    work();
  } catch (const std::exception& error) {
    static std::once_flag said;
    std::call_once(said, [&] { reportWithoutMemory("cannot save a call", error.what()); });
  }
  clock_.resume();
}

void CaptureSet::consider(dispatch::Shape& shape, const Word* frame, double heatNs,
                          double work) noexcept {
  exclusively([&] {
    if (shape.captureDone.exchange(true) || !shape.region->copyBitcode(arena_)) return;
    if (records_.size() >= maxRecords && !records_.contains(&shape)) return;
    Record& record = records_[&shape];
    if (record.stem.empty()) describe(record, shape, frame);
    if (record.capture.entry.description.refusal) return write(record, shape);
    if (heatNs >= record.nextTryNs) {
      record.work = work;
      record.nextTryNs = 2 * heatNs;
      save(record, frame, heatNs);
      write(record, shape);
    }
    shape.captureDone = record.capture.problem.empty();
  });
}

void CaptureSet::describe(Record& record, dispatch::Shape& shape, const Word* frame) {
  record.stem = directory_ / (std::to_string(process_) + "-" + std::to_string(records_.size()));
  record.capture.program = engine::programPath();
  record.capture.outputCount = shape.region->descriptor.outputCount;
  if ((shape.region->descriptor.flags & protocol::IsInnerRegion) != 0)
    record.capture.outerRegion = store::hashText(*shape.region->slot->outer->descriptor);
  store::Entry& entry = record.capture.entry = entryFor(shape, frame, config_, cpu_);
  entry.compiler = engine::identityOf(worker_);

  protocol::Reply reply = jit::runJobs(worker_, records_.size(), entry.request, {{}}).front();
  // The application may close descriptors that it does not know, so none are kept.
  worker_.dismiss();
  entry.description = reply.description.value_or(protocol::ShapeDescription{reply.reason});
  const protocol::Guard& guard = entry.description.guard;
  if (dispatch::fitsFrame(guard, entry.request.inputs.size()) && dispatch::checkGuard(guard, frame))
    record.contract.guard = guard;
  else if (!entry.description.refusal)
    entry.description.refusal = {0, "its arrays overlap in a way that no variant allows for"};
  shape.contract = &record.contract;
  if (entry.description.refusal) record.capture.problem = entry.description.refusal->text;
}

void CaptureSet::save(Record& record, const Word* frame, double heatNs) {
  Capture& capture = record.capture;
  const protocol::Guard& guard = record.contract.guard;
  capture.problem = "its arrays overlap in a way that no variant allows for";
  if (!dispatch::checkGuard(guard, frame) || !dispatch::checkRows(guard, frame)) return;
  const std::vector<dispatch::Extent> pages = pagesOfCall(capture.entry, frame);
  capture.problem = "there is no room for its " + std::to_string(totalBytes(pages) >> 20) +
                    " MB of data in memory, or in " + directory_.parent_path().string() +
                    " (TMPDIR chooses another directory)";
  if (!makeRoom(totalBytes(pages), heatNs)) return;
  try {
    copyPages(pages, record.stem + ".data");
    capture.inputs.assign(frame, frame + capture.entry.request.inputs.size());
    capture.floatEnvironment.resize(sizeof(std::fenv_t));
    std::fegetenv(reinterpret_cast<std::fenv_t*>(capture.floatEnvironment.data()));
    capture.extents = pages;
    capture.problem.clear();
  } catch (const std::system_error& error) {
    capture.problem = std::string("its data cannot be saved: ") + error.what();
    fs::remove(record.stem + ".data");
  }
}

/// Drops the data of colder shapes, coldest first, if that makes the room.
bool CaptureSet::makeRoom(std::uint64_t bytes, double heatNs) {
  std::uint64_t used = 0;
  std::multimap<dispatch::Nanoseconds, dispatch::Shape*> colder;
  for (auto& [shape, record] : records_) {
    used += totalBytes(record.capture.extents);
    if (!record.capture.extents.empty() && static_cast<double>(shape->watchedNs) < heatNs)
      colder.emplace(shape->watchedNs, shape);
  }
  const std::uint64_t room = std::min(mostBytes(), (fs::space(directory_).available + used) / 2);
  std::vector<dispatch::Shape*> evicted;
  for (auto next = colder.begin(); used + bytes > room; ++next) {
    if (next == colder.end()) return false;
    used -= totalBytes(records_[next->second].capture.extents);
    evicted.push_back(next->second);
  }
  for (dispatch::Shape* shape : evicted) {
    Record& record = records_[shape];
    record.capture.extents.clear();
    record.capture.problem = "hotter loops took the room for its data";
    write(record, *shape);
    fs::remove(record.stem + ".data");
    shape->captureDone = false;
  }
  return true;
}

void CaptureSet::write(Record& record, const dispatch::Shape& shape) const {
  record.capture.runNs = static_cast<double>(clock_.runNs());
  record.capture.calls = shape.calls;
  record.capture.totalNs = static_cast<double>(shape.watchedNs);
  if (const double work = shape.watchedWork; work > 0)
    record.capture.typicalNs = record.capture.totalNs * record.work / work;
  writeCapture(record.stem + ".call", record.capture);
}

void CaptureSet::update(const dispatch::Shape& shape) noexcept {
  exclusively([&] {
    const auto found = records_.find(&shape);
    if (found == records_.end()) return;
    std::vector<const Capture*> captures;
    for (auto& [each, record] : records_) {
      record.capture.totalNs = static_cast<double>(each->watchedNs);
      captures.push_back(&record.capture);
    }
    found->second.capture.lastSeenNs = timeInAll(captures);
    write(found->second, shape);
  });
}

void CaptureSet::finish() noexcept {
  exclusively([&] {
    for (auto& [shape, record] : records_) write(record, *shape);
  });
}

} // namespace loopswap::capture
