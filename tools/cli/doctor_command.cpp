#include "tools/cli/commands.h"
#include "tools/doctor/doctor.h"
#include "tools/doctor/examine_worker.h"
#include "tools/doctor/readings_file.h"

#include <CLI/CLI.hpp>

namespace loopswap::cli {
namespace {

struct DoctorRequest {
  std::string events;
  std::string save;
  std::string replay;
};

/// Returns whether all is well.
bool runDoctor(const DoctorRequest& request) {
  if (!request.replay.empty())
    return doctor::examine(std::cout, doctor::loadReadings(request.replay));
  const bool compiles = doctor::examineWorker(std::cout, doctor::findWorker());
  std::cout.flush();
  counters::Counters counters(request.events);
  const doctor::Readings readings = doctor::takeReadings(hostCaches(), counters);
  const bool counts = doctor::examine(std::cout, readings);
  if (!request.save.empty()) doctor::saveReadings(readings, request.save);
  return compiles && counts;
}

} // namespace

void addDoctorCommand(CLI::App& app) {
  const auto request = std::make_shared<DoctorRequest>();
  CLI::App& command =
      addCommand(app, "doctor",
                 "Show this machine's caches and vector units, and test the worker and counters",
                 "loopswap doctor --counters L1=L1D:REPLACEMENT");
  CLI::Option* events = command.add_option("--counters", request->events,
                                           "libpfm4 events to try instead of the built-in ones");
  CLI::Option* save = command.add_option("--save", request->save,
                                         "Write the readings to this file, for a bug report");
  command.add_option("--replay", request->replay, "Judge the readings in such a file instead")
      ->check(CLI::ExistingFile)
      ->excludes(events, save);
  command.callback([request] {
    if (!runDoctor(*request)) throw CLI::RuntimeError(1);
  });
}

} // namespace loopswap::cli
