#include "tools/tuner/captured_call.h"

#include <fmt/format.h>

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

std::vector<CapturedCall> loadCaptures(const fs::path& directory) {
  std::map<std::string, CapturedCall> byName;
  for (const fs::path& file : fs::directory_iterator(directory)) {
    if (file.extension() != ".call") continue;
    const fs::path data = fs::path(file).replace_extension(".data");
    CapturedCall found{capture::readCapture(file), [data] { return readData(data); }};
    CapturedCall& kept = byName[store::nameOf(found.capture.entry)];
    if (!kept.data || !kept.capture.problem.empty()) std::swap(kept, found);
    kept.capture.calls += found.capture.calls;
    kept.capture.totalNs += found.capture.totalNs;
  }
  std::vector<CapturedCall> calls;
  calls.reserve(byName.size());
  for (auto& [name, call] : byName) calls.push_back(std::move(call));
  return calls;
}

} // namespace loopswap::tuner
