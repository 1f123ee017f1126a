#include "runtime/counters/system.h"

#include "runtime/counters/encode_event.h"
#include "runtime/counters/known_traffic.h"

#include <cerrno>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#else
#include "runtime/support/read_text.h"

#include <set>
#include <sstream>
#endif

namespace loopswap::counters {
namespace {

long orErrno(long result) { return result < 0 ? -errno : result; }

int openEvent(const Encoding& event, int leader) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.config1 = event.config1;
  attributes.config2 = event.config2;
  attributes.disabled = leader < 0 ? 1 : 0;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  attributes.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  return static_cast<int>(
      orErrno(syscall(SYS_perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC)));
}

Cpu hostCpu() {
  Cpu cpu;
#ifdef __x86_64__
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  __get_cpuid(0, &eax, &ebx, &ecx, &edx);
  if (ebx == signature_INTEL_ebx) cpu.vendor = Vendor::Intel;
  if (ebx == signature_AMD_ebx) cpu.vendor = Vendor::Amd;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  cpu.family = ((eax >> 8U) & 0xfU) + ((eax >> 20U) & 0xffU);
  cpu.model = ((eax >> 4U) & 0xfU) | ((eax >> 12U) & 0xf0U);
  cpu.hybrid = access("/sys/bus/event_source/devices/cpu_atom", F_OK) == 0;
#elif defined(__aarch64__)
  cpu.vendor = Vendor::Arm;
  std::set<std::string> parts;
  std::istringstream lines(readText("/proc/cpuinfo"));
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with("CPU part")) parts.insert(line);
  cpu.hybrid = parts.size() > 1;
#endif
  return cpu;
}

} // namespace

PerfSystem realPerfSystem() {
  return {
      .open = openEvent,
      .enable =
          [](int leader) {
            return static_cast<int>(
                orErrno(ioctl(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP)));
          },
      .identify =
          [](int descriptor) {
            std::uint64_t id = 0;
            return ioctl(descriptor, PERF_EVENT_IOC_ID, &id) == 0 ? id : 0;
          },
      // Not read() and close(), which are cancellation points.
      .read =
          [](int leader, std::span<std::uint64_t> words) {
            return orErrno(syscall(SYS_read, leader, words.data(), words.size_bytes()));
          },
      .close = [](int descriptor) { syscall(SYS_close, descriptor); },
      .cpu = hostCpu,
      .encode = encodeEvent,
      .causeTraffic = causeKnownTraffic,
  };
}

} // namespace loopswap::counters
