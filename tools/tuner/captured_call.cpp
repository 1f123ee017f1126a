#include "tools/tuner/captured_call.h"

#include "tools/tuner/initialization.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>

namespace loopswap::tuner {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t mostSizesShown = 6;

protocol::Bytes readData(const fs::path& file) {
  protocol::Bytes bytes(fs::file_size(file));
  if (!std::ifstream(file, std::ios::binary)
           .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    throw std::runtime_error("cannot read " + file.string());
  return bytes;
}

} // namespace

std::string titleOf(const store::Entry& entry) {
  std::string title =
      fmt::format("{} ({}:{})", entry.kernel, fs::path(entry.file).filename().string(), entry.line);
  for (std::size_t size = 0; size < entry.key.sizes.size(); ++size) {
    if (size == mostSizesShown) return title + " ...";
    title += fmt::format(" {}={}", entry.sizeNames[size],
                         static_cast<std::int64_t>(entry.key.sizes[size]));
  }
  return title;
}

CapturedRun loadCaptures(const fs::path& directory) {
  // A file's name is its process's number, a dash and a count.
  std::map<std::string, std::vector<fs::path>> byProcess;
  for (const fs::path& file : fs::directory_iterator(directory))
    if (const std::string name = file.filename(); file.extension() == ".call")
      byProcess[name.substr(0, name.find('-'))].push_back(file);

  CapturedRun run;
  std::map<std::string, CapturedCall> byName;
  for (const auto& [process, files] : byProcess) {
    std::vector<capture::Capture> captures;
    std::ranges::transform(files, std::back_inserter(captures), capture::readCapture);
    run.runNs += std::ranges::max_element(captures, {}, &capture::Capture::runNs)->runNs;
    const std::vector<bool> initializes = findInitialization(captures);
    for (std::size_t index = 0; index < files.size(); ++index) {
      const fs::path data = fs::path(files[index]).replace_extension(".data");
      CapturedCall found{std::move(captures[index]), [data] { return readData(data); },
                         initializes[index]};
      CapturedCall& kept = byName[store::nameOf(found.capture.entry)];
      const bool initializesInAll = found.initializes && (!kept.data || kept.initializes);
      if (!kept.data || !kept.capture.problem.empty()) std::swap(kept, found);
      kept.capture.calls += found.capture.calls;
      kept.capture.totalNs += found.capture.totalNs;
      kept.initializes = initializesInAll;
    }
  }
  for (auto& [name, call] : byName) run.calls.push_back(std::move(call));
  return run;
}

} // namespace loopswap::tuner
