#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>

namespace loopswap::fixture {

class ScratchDirectory {
public:
  ScratchDirectory() {
    std::string name = std::filesystem::temp_directory_path() / "loopswap-test-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  ~ScratchDirectory() { std::filesystem::remove_all(path_); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

private:
  std::filesystem::path path_;
};

inline std::string contentsOf(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline std::vector<nlohmann::json> recordsOf(const std::filesystem::path& trace,
                                             const std::string& type) {
  std::vector<nlohmann::json> records;
  std::ifstream file(trace);
  for (std::string line; std::getline(file, line);)
    if (auto record = nlohmann::json::parse(line); record["type"] == type)
      records.push_back(std::move(record));
  return records;
}

} // namespace loopswap::fixture
