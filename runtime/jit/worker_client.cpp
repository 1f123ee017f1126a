#include "runtime/jit/worker_client.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

namespace loopswap::jit {
namespace {

using namespace protocol;

constexpr unsigned maxFailures = 8;
constexpr clockid_t noClock = std::numeric_limits<clockid_t>::max();
/// After this much processor time the worker has set the timer that resumes it.
constexpr double startUpNs = 30e6;
constexpr rlim_t ampleAddressSpace = rlim_t{1} << 30;

/// It is not our child, so its status cannot be had.
std::string describeDeath() {
  rlimit space{};
  if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur >= ampleAddressSpace)
    return "the worker died";
  return "the worker died, perhaps because `ulimit -v` leaves it only " +
         std::to_string(space.rlim_cur >> 20) + " MB";
}

} // namespace

bool WorkerClient::admits(bool urgent) {
  return urgent || socket_ || options_.nodeLimit == 0 || takePermit();
}

// A name in the abstract socket namespace is free again the moment its holder dies, and needs no
// file. Nothing listens on it.
bool WorkerClient::takePermit() {
  if (permit_) return true;
  if (Clock::now() < nextPermitAttempt_) return false;
  nextPermitAttempt_ = Clock::now() + std::chrono::milliseconds(250);
  Descriptor permit(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  for (unsigned number = 0; permit && number < options_.nodeLimit; ++number) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::string name =
        "loopswap-worker-" + std::to_string(geteuid()) + "-" + std::to_string(number);
    name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    if (bind(permit.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
      permit_ = std::move(permit);
      lastBusy_ = Clock::now();
      return true;
    }
  }
  return false;
}

void WorkerClient::start() {
  Spawned worker = spawnDetached(options_.spawn);
  // Unlike a process id, this can never come to mean another process.
  process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, worker.process, 0)));
  socket_ = std::move(worker.socket);
  reportedNs_ = repliedNs_ = 0;
  if (clock_getcpuclockid(worker.process, &processorClock_) != 0) processorClock_ = noClock;
}

double WorkerClient::takeProcessorNs() {
  timespec time{};
  if (!socket_) return 0;
  // Some sandboxes keep the clock from us, and it misses a worker that a script started.
  clock_gettime(processorClock_, &time);
  const double clockNs = 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
  const double totalNs = std::max({clockNs, repliedNs_, reportedNs_});
  return totalNs - std::exchange(reportedNs_, totalNs);
}

void WorkerClient::sendSignal(int signal) {
  if (process_) syscall(SYS_pidfd_send_signal, process_.get(), signal, nullptr, 0);
}

// The worker resumes itself now and then, so that it notices an application that was killed.
void WorkerClient::setSuspended(bool suspended) {
  if (suspended && reportedNs_ >= startUpNs) {
    sendSignal(SIGSTOP);
    if (!suspendedSince_) suspendedSince_ = Clock::now();
  } else if (const auto since = std::exchange(suspendedSince_, {})) {
    sendSignal(SIGCONT);
    for (auto& [job, deadline] : deadlines_)
      deadline = std::min(deadline + (Clock::now() - *since), Clock::now() + options_.jobLimit);
  }
}

void WorkerClient::submit(Job job, const ShapeRequest& request) {
  deadlines_[job.id] = Clock::now() + options_.jobLimit;
  if (!socket_ && breakdown_.empty()) {
    try {
      start();
    } catch (const std::system_error& error) {
      breakdown_ = "cannot start " + options_.spawn.arguments.front() + ": " + error.what();
    }
  }
  if (!breakdown_.empty()) {
    failAll("there is no worker");
    return;
  }
  if (knownShapes_.insert(job.shape).second) job.request = request;
  enqueue(job);
}

void WorkerClient::forget(std::uint64_t shape) {
  if (knownShapes_.erase(shape) > 0) enqueue({.kind = JobKind::Forget, .shape = shape});
}

void WorkerClient::enqueue(const Job& job) {
  const Bytes packet = pack(encode(job));
  outgoing_.insert(outgoing_.end(), packet.begin(), packet.end());
}

void WorkerClient::exchange() {
  if (socket_.get() < 0) throw std::runtime_error("the application closed the worker's socket");
  if (!outgoing_.empty()) {
    const ssize_t sent =
        send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) outgoing_.erase(outgoing_.begin(), outgoing_.begin() + sent);
  }
  std::array<std::uint8_t, 1 << 14> buffer; // Filled by recv.
  for (;;) {
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (count <= 0) throw std::runtime_error(describeDeath());
    incoming_.insert(incoming_.end(), buffer.begin(), buffer.begin() + count);
    while (const auto payload = unpack(incoming_)) {
      Reply reply = decodeReply(*payload);
      if (deadlines_.erase(reply.job) == 0) throw WireError("it answers no job");
      repliedNs_ += reply.processorNs;
      replies_.push_back(std::move(reply));
      lastBusy_ = Clock::now();
    }
  }
  if (!suspendedSince_ && !deadlines_.empty() && deadlines_.begin()->second < Clock::now())
    throw std::runtime_error("the worker took too long: the limit for a job is " +
                             std::to_string(options_.jobLimit.count()) + " ms");
}

std::vector<Reply> WorkerClient::collect() {
  try {
    if (socket_) exchange();
  } catch (const WireError& error) {
    failAll(std::string("the worker's reply is unreadable: ") + error.what());
  } catch (const std::runtime_error& error) {
    failAll(error.what());
  }
  if (deadlines_.empty() && Clock::now() - lastBusy_ > options_.idleLimit) dismiss();
  return std::exchange(replies_, {});
}

void WorkerClient::failAll(const std::string& reason) {
  for (const auto& [job, deadline] : deadlines_)
    replies_.push_back({.job = job, .outcome = Outcome::Failed, .reason = {.text = reason}});
  if (++failures_ >= maxFailures && breakdown_.empty())
    breakdown_ = reason + ", and has now failed " + std::to_string(maxFailures) + " times";
  dismiss();
}

void WorkerClient::kill() {
  // It ends by itself when its socket closes, unless it hangs.
  sendSignal(SIGKILL);
  abandon();
}

void WorkerClient::dismiss() {
  kill();
  outgoing_.clear();
  incoming_.clear();
  knownShapes_.clear();
  deadlines_.clear();
}

void WorkerClient::abandon() {
  socket_ = {};
  process_ = {};
  permit_ = {};
  suspendedSince_.reset();
}

pollfd WorkerClient::interest() const {
  return {.fd = socket_.get(),
          .events = static_cast<short>(outgoing_.empty() ? POLLIN : POLLIN | POLLOUT)};
}

std::string WorkerClient::identity() const {
  struct stat file{};
  if (stat(options_.spawn.arguments.front().c_str(), &file) != 0) return "none";
  return std::to_string(file.st_size) + "-" + std::to_string(file.st_mtime);
}

} // namespace loopswap::jit
