#include "runtime/api/lifetime.h"

#include "runtime/api/status.h"
#include "runtime/capture/recorder.h"
#include "runtime/engine/process/process_info.h"
#include "runtime/libc/process.h"
#include "runtime/support/keep_errno.h"
#include "runtime/support/report_without_memory.h"

#include <pthread.h>

namespace loopswap::api {
namespace {

std::atomic<engine::Service*> current = nullptr;
std::atomic<bool> calledWhileOff = false;
std::mutex configuring;
pid_t loadingProcess = 0;

engine::Settings& settings() {
  static engine::Settings settings = engine::environmentSettings();
  return settings;
}

std::filesystem::path& chosenWorker() {
  static std::filesystem::path worker;
  return worker;
}

void start(engine::Config config) {
  chosenWorker() = config.worker;
  config.awaited = libc::programWaitsForTuning();
  if (capture::startRecording(config)) return;
  if (config.mode == engine::Mode::Off) return;
  if (config.symbols == jit::Symbols::Jitdump && !libc::allocatorIsThreadSafe()) {
    engine::complain("writing a perf map instead of a jitdump, for which LLVM would call the "
                     "program's own malloc from another thread");
    config.symbols = jit::Symbols::PerfMap;
  }
  if (engine::runsUnderValgrind())
    engine::complain("under Valgrind the original code runs");
  else
    current = new engine::Service(std::move(config));
}

[[gnu::destructor]] void stop() {
  const KeepErrno keep;
  if (engine::Service* running = current.load()) running->stop();
  capture::finishRecording();
}

void watchForks() {
  static constexpr auto after = [](bool inChild) {
    const KeepErrno keep;
    if (engine::Service* running = current.load()) running->afterFork(inChild);
  };
  pthread_atfork(
      [] {
        if (engine::Service* running = current.load()) running->beforeFork();
      },
      [] { after(false); }, [] { after(true); });
}

/// After `pthread_exit` in main, a process lives as long as any thread does, ours included.
void watchMainThread() {
  pthread_key_t key{};
  const auto onEnd = [](void*) {
    stop();
    if (engine::Service* running = current.load()) running->stopThreads();
  };
  if (gettid() == getpid() && pthread_key_create(&key, onEnd) == 0)
    pthread_setspecific(key, &current);
}

[[gnu::constructor]] void load() {
  const KeepErrno keep;
  loadingProcess = getpid();
  try {
    engine::libraryPath();
    for (const std::string& problem : engine::unknownVariables()) engine::complain(problem);
    engine::Config config = engine::parseConfig(settings(), engine::allowedProcessors());
    for (const std::string& problem : config.problems) engine::complain(problem);
    watchForks();
    watchMainThread();
    start(std::move(config));
  } catch (const std::exception& error) {
    reportWithoutMemory("cannot start, so the original code runs",
                        dynamic_cast<const std::bad_alloc*>(&error) ? "out of memory"
                                                                    : error.what());
  }
}

} // namespace

engine::Service* service() { return current.load(); }

void withEngine(const std::function<void(engine::Engine&)>& action) {
  engine::Service* running = current.load();
  if (!running) {
    calledWhileOff = true;
    return;
  }
  const engine::Service::Turn turn = running->withEngine(action);
  if (turn == engine::Service::Turn::Stopped)
    throw StatusError(LOOPSWAP_STOPPED, "tuning has stopped in this process");
  if (turn == engine::Service::Turn::TimedOut)
    throw StatusError(LOOPSWAP_TIMED_OUT, "the runtime's thread is held up, as it can be while a "
                                          "library's constructor or destructor runs");
}

std::filesystem::path workerProgram() {
  const std::scoped_lock lock(configuring);
  return chosenWorker().empty() ? engine::findCompanion("loopswap-worker", "../tools/worker")
                                : chosenWorker();
}

void reconfigure(const std::string& name, const std::string& value) {
  if (getpid() != loadingProcess)
    throw StatusError(LOOPSWAP_STOPPED, "a forked child is not tuned");
  const std::scoped_lock lock(configuring);
  if (!engine::isSetting(name))
    throw StatusError(LOOPSWAP_BAD_ARGUMENT, "there is no setting " + name);
  const engine::Config alone = engine::parseConfig({{name, value}}, 1);
  if (!alone.problems.empty()) throw StatusError(LOOPSWAP_BAD_ARGUMENT, alone.problems.front());
  engine::Service* old = current.load();
  if (calledWhileOff || (old && (old->dispatcher().regions().newest() || old->engineWanted())))
    throw StatusError(LOOPSWAP_WRONG_ORDER,
                      "settings must be made before any other call, and before any kernel");
  settings()[name] = value;
  current = nullptr;
  if (old) old->stop();
  start(engine::parseConfig(settings(), engine::allowedProcessors()));
}

} // namespace loopswap::api

using namespace loopswap;

extern "C" {

std::int32_t loopswap_enter(protocol::RegionSlot* slot, protocol::Word* frame,
                            protocol::Probe* probe) noexcept {
  if (engine::Service* service = api::current.load(std::memory_order_acquire)) {
    service->startIfOwed();
    return service->dispatcher().enter(*slot, frame, *probe);
  }
  api::calledWhileOff = true;
  if (capture::isRecording()) return capture::enter(*slot, frame, *probe);
  std::atomic_ref(slot->armed).store(0, std::memory_order_relaxed);
  return protocol::runOriginal;
}

void loopswap_leave(protocol::RegionSlot* /*slot*/, protocol::Probe* probe) noexcept {
  if (engine::Service* service = api::current.load(std::memory_order_acquire))
    service->dispatcher().leave(*probe);
  else if (capture::isRecording())
    capture::leave(*probe);
}
}

/// The library is linked so that this replaces __cxa_atexit within it. Its statics, LLVM's among
/// them, must outlive the application's exit handlers, during which the service is still running.
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}
