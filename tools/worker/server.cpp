#include "tools/worker/server.h"

#include "passes/tree/error.h"
#include "protocol/channel.h"
#include "tools/worker/thread_pool.h"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <map>
#include <mutex>

namespace loopswap::worker {
namespace {

using namespace protocol;

constexpr rlim_t maxDataBytes = rlim_t{4} << 30;
constexpr std::size_t stackBytes = std::size_t{64} << 20;
/// The runtime decides how many jobs run at once. The reading thread runs none.
constexpr std::size_t maxThreads = 4;

double processorNs(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
}

/// Raised by the first job that needs it, so that the socket is never left unread.
class LazyShape {
public:
  explicit LazyShape(ShapeRequest request) : request_(std::move(request)) {}

  const ShapeHandler& handler(const ShapeOpener& open) {
    const std::scoped_lock lock(opening_);
    if (!handler_) handler_ = open(request_);
    return handler_;
  }

private:
  ShapeRequest request_;
  std::mutex opening_;
  ShapeHandler handler_;
};

class Server {
public:
  Server(int socket, const ShapeOpener& open) : socket_(socket), open_(open) {}

  void accept(Job job) {
    if (job.kind == JobKind::Forget) {
      shapes_.erase(job.shape);
      return;
    }
    std::shared_ptr<LazyShape>& shape = shapes_[job.shape];
    if (job.request) shape = std::make_shared<LazyShape>(std::move(*job.request));
    threads_.enqueue([this, shape, job = std::move(job)] { send(run(job, shape.get())); });
  }

private:
  Reply run(const Job& job, LazyShape* shape) {
    Reply reply{.job = job.id};
    const double start = processorNs(CLOCK_THREAD_CPUTIME_ID);
    try {
      if (!shape) throw Error(Error::Kind::Bug, "the job's shape was never sent");
      shape->handler(open_)(job, reply);
      if (reply.proposal && reply.proposal->refusals.size() > mostRefusals)
        reply.proposal->refusals.resize(mostRefusals);
    } catch (const Error& error) {
      reply.outcome = error.kind() == Error::Kind::Bug ? Outcome::Failed : Outcome::Refused;
      reply.reason = {error.line(), error.what()};
      reply.unknown = error.isUnknown();
    } catch (const std::bad_alloc& error) {
      reply.outcome = Outcome::Failed;
      reply.reason.text = std::string("the worker is out of memory; its limit is ") +
                          std::to_string(maxDataBytes >> 30) + " GB (" + error.what() + ")";
    } catch (const std::exception& error) {
      reply.outcome = Outcome::Failed;
      reply.reason.text = error.what();
    }
    reply.processorNs = processorNs(CLOCK_THREAD_CPUTIME_ID) - start + startUpNs_.exchange(0);
    return reply;
  }

  void send(const Reply& reply) {
    const Bytes payload = encode(reply);
    const std::scoped_lock lock(sending_);
    if (!Channel(socket_).send(payload)) _exit(0);
  }

  int socket_;
  const ShapeOpener& open_;
  ThreadPool threads_{maxThreads, stackBytes};
  std::map<std::uint64_t, std::shared_ptr<LazyShape>> shapes_; ///< The reading thread's alone.
  std::mutex sending_;                                         ///< Keeps packets whole.
  std::atomic<double> startUpNs_ = processorNs(CLOCK_PROCESS_CPUTIME_ID);
};

/// The runtime stops this process to spare the application, which may be killed meanwhile.
void resumePeriodically() {
  constexpr timespec period{.tv_sec = 5};
  const itimerspec schedule{.it_interval = period, .it_value = period};
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGCONT;
  // A timer whose signal is ignored may not be armed again.
  struct sigaction action{};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  sigaction(SIGCONT, &action, nullptr);
  if (timer_t timer{}; timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
    timer_settime(timer, 0, &schedule, nullptr);
}

} // namespace

void yieldToApplication() {
  const rlimit noCore{0, 0};
  setrlimit(RLIMIT_CORE, &noCore);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  if (rlimit data{}; getrlimit(RLIMIT_DATA, &data) == 0) {
    data.rlim_cur = std::min(data.rlim_cur, maxDataBytes);
    setrlimit(RLIMIT_DATA, &data);
  }
#endif
  // A thread whose own heap finds no address space would map pages for each allocation.
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < maxDataBytes)
    mallopt(M_ARENA_MAX, 1);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  const sched_param noPriority{};
  // From SCHED_IDLE this would be a step up.
  if (sched_getscheduler(0) != SCHED_IDLE) sched_setscheduler(0, SCHED_BATCH, &noPriority);
}

void serve(int socket, const ShapeOpener& open) {
  resumePeriodically();
  yieldToApplication();
  Server server(socket, open);

  // Jobs may still be running, so the process ends without destroying anything.
  try {
    for (Channel channel(socket); const auto payload = channel.receive();)
      server.accept(decodeJob(*payload));
  } catch (const WireError&) {
    _exit(1);
  } catch (const std::system_error& error) {
    std::fprintf(stderr, "loopswap-worker: %s\n", error.what());
    _exit(1);
  }
  _exit(0);
}

} // namespace loopswap::worker
