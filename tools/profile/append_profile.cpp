#include "tools/profile/append_profile.h"

#include "tools/profile/attribute_samples.h"
#include "tools/report/read_traces.h"
#include "tools/report/report_json.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

namespace loopswap::profile {
namespace {

using Json = nlohmann::json;

bool hasEndedHere(const report::TracedProcess& process) {
  std::array<char, 256> host{};
  return gethostname(host.data(), host.size() - 1) == 0 && process.host == host.data() &&
         (process.exitedInOrder || kill(static_cast<pid_t>(process.pid), 0) != 0);
}

bool endsWithWholeLine(const std::string& path) {
  return std::ifstream(path).seekg(-1, std::ios::end).get() == '\n';
}

Json placeJson(const report::SampledPlace& place) {
  return {{"kind", report::placeKindNames.at(static_cast<std::size_t>(place.kind))},
          {"kernel", place.kernel},
          {"file", place.file},
          {"line", place.line},
          {"reason", {{"line", place.reason.line}, {"text", place.reason.text}}},
          {"ns", place.ns},
          {"system_ns", place.systemNs},
          {"callee", place.callee},
          {"callee_ns", place.calleeNs}};
}

} // namespace

void appendProfiles(const Recording& recording, const std::vector<std::string>& traces) {
  SampleAttributor attributor(recording);
  for (const std::string& path : traces) {
    const report::TracedRun trace = report::readTraces({path});
    const report::TracedProcess& process = trace.processes.front();
    if (trace.processes.size() > 1 || !hasEndedHere(process) || !endsWithWholeLine(path)) continue;
    Json record{{"type", "profile"}, {"t", 0}};
    if (!recording.failure.empty()) {
      record["note"] = recording.failure;
    } else if (attributor.knowsLoopsOf(static_cast<std::uint32_t>(process.pid))) {
      record["period_ns"] = recording.periodNs;
      const ProcessProfile profile = attributor.profileOf(trace);
      record["preempted_ns"] = profile.preemptedNs;
      for (const report::SampledPlace& place : profile.places)
        record["places"].push_back(placeJson(place));
    } else {
      continue;
    }
    std::ofstream(path, std::ios::app) << report::jsonText(record) << '\n';
  }
}

} // namespace loopswap::profile
