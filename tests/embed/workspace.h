// A scratch directory in which tests build and run programs with the build tree's loopswap.
#pragma once

#include <filesystem>
#include <string>

namespace loopswap::test {

struct Outcome {
  int status = 0;
  std::string output;
  std::string errors;
};

class Workspace {
public:
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  /// Runs a shell command here. The wrappers, clang and flang are on its PATH, the store is off,
  /// and $SOURCE and $BUILD are the two trees.
  [[nodiscard]] Outcome run(const std::string& command) const;
  /// Fails the test unless the command succeeds without a diagnostic. Returns its output.
  std::string check(const std::string& command) const;

  void write(const std::string& name, const std::string& contents) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] bool has(const std::string& name) const;

private:
  std::filesystem::path directory_;
};

std::filesystem::path sourceTree();
std::string readFile(const std::filesystem::path& path);

} // namespace loopswap::test
