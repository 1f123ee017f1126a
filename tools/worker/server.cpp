#include "tools/worker/server.h"

#include "passes/tree/error.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <mutex>

namespace loopswap::worker {
namespace {

using namespace protocol;

constexpr rlim_t maxDataBytes = rlim_t{4} << 30;
constexpr std::size_t stackBytes = std::size_t{64} << 20;
constexpr int maxThreads = 4;

double processorNs(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
}

/// Whatever goes wrong here must cost the application nothing: not its memory, its time slice or
/// a core file in its directory.
void yieldToApplication() {
  const rlimit noCore{0, 0};
  setrlimit(RLIMIT_CORE, &noCore);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  if (rlimit data{}; getrlimit(RLIMIT_DATA, &data) == 0) {
    data.rlim_cur = std::min(data.rlim_cur, maxDataBytes);
    setrlimit(RLIMIT_DATA, &data);
  }
#endif
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  const sched_param noPriority{};
  sched_setscheduler(0, SCHED_BATCH, &noPriority);
}

/// Raised by the first job that needs it, so that the socket is never left unread.
class Shape {
public:
  explicit Shape(ShapeRequest request) : request_(std::move(request)) {}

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
  Server(int socket, const ShapeOpener& open, int threads)
      : socket_(socket), open_(open), arena_(threads, 0) {}

  void accept(Job job) {
    if (job.kind == JobKind::Forget) {
      shapes_.erase(job.shape);
      return;
    }
    std::shared_ptr<Shape>& shape = shapes_[job.shape];
    if (job.request) shape = std::make_shared<Shape>(std::move(*job.request));
    arena_.enqueue([this, shape, job = std::move(job)] { send(run(job, shape.get())); });
  }

private:
  Reply run(const Job& job, Shape* shape) {
    Reply reply{.job = job.id};
    const double start = processorNs(CLOCK_THREAD_CPUTIME_ID);
    try {
      if (!shape) throw Error(Error::Kind::Bug, "the job's shape was never sent");
      shape->handler(open_)(job, reply);
    } catch (const Error& error) {
      reply.outcome = error.kind() == Error::Kind::Bug ? Outcome::Failed : Outcome::Refused;
      reply.reason = {error.line(), error.what()};
    } catch (const std::exception& error) {
      reply.outcome = Outcome::Failed;
      reply.reason.text = error.what();
    }
    reply.processorNs = processorNs(CLOCK_THREAD_CPUTIME_ID) - start + startUpNs_.exchange(0);
    return reply;
  }

  void send(const Reply& reply) {
    const Bytes packet = pack(encode(reply));
    const std::scoped_lock lock(sending_);
    for (std::size_t done = 0; done < packet.size();) {
      const ssize_t sent = ::send(socket_, &packet[done], packet.size() - done, MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) _exit(0);
      done += std::max<ssize_t>(sent, 0);
    }
  }

  int socket_;
  const ShapeOpener& open_;
  tbb::task_arena arena_;
  std::map<std::uint64_t, std::shared_ptr<Shape>> shapes_; ///< The reading thread's alone.
  std::mutex sending_;                                     ///< Keeps packets whole.
  std::atomic<double> startUpNs_ = processorNs(CLOCK_PROCESS_CPUTIME_ID);
};

} // namespace

void serve(int socket, const ShapeOpener& open) {
  yieldToApplication();
  // The runtime decides how many jobs run at once. The reading thread runs none.
  const int threads = std::clamp(tbb::info::default_concurrency(), 2, maxThreads);
  const tbb::global_control width(tbb::global_control::max_allowed_parallelism, threads + 1);
  const tbb::global_control stack(tbb::global_control::thread_stack_size, stackBytes);
  Server server(socket, open, threads);

  Bytes stream;
  std::array<std::uint8_t, 1 << 16> buffer{};
  // Jobs may still be running, so the process ends without destroying anything.
  for (;;) {
    const ssize_t count = read(socket, buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) _exit(0);
    stream.insert(stream.end(), buffer.begin(), buffer.begin() + count);
    try {
      while (const auto payload = unpack(stream)) server.accept(decodeJob(*payload));
    } catch (const WireError&) {
      _exit(1);
    }
  }
}

} // namespace loopswap::worker
