#include "tests/embed/workspace.h"

#include <gtest/gtest.h>

#include <fstream>

namespace loopswap::test {

namespace fs = std::filesystem;

Workspace::Workspace() {
  std::string pattern = fs::temp_directory_path() / "loopswap-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  directory_ = pattern;
}

Workspace::~Workspace() { fs::remove_all(directory_); }

Outcome Workspace::run(const std::string& command) const {
  write(".script", "cd \"$(dirname \"$0\")\"\n"
                   "exec </dev/null >.output 2>.errors\n"
                   "export SOURCE='" SOURCE_TREE "' BUILD='" BUILD_TREE "' LOOPSWAP_STORE=off\n"
                   "export PATH=\"$BUILD/tools/wrapper:" LLVM_BINDIR ":$PATH\"\n"
                   "unset CC CXX FC CFLAGS CXXFLAGS LDFLAGS MAKEFLAGS LD_LIBRARY_PATH\n" +
                       command);
  // NOLINTNEXTLINE(bugprone-command-processor): the tests are shell commands.
  const int status = std::system(("sh -e '" + (directory_ / ".script").string() + "'").c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".output"), read(".errors")};
}

std::string Workspace::check(const std::string& command) const {
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << command;
  EXPECT_EQ(outcome.errors, "") << command;
  return outcome.output;
}

void Workspace::write(const std::string& name, const std::string& contents) const {
  std::ofstream(directory_ / name) << contents;
}

std::string Workspace::read(const std::string& name) const { return readFile(directory_ / name); }

bool Workspace::has(const std::string& name) const { return fs::exists(directory_ / name); }

fs::path sourceTree() { return SOURCE_TREE; }

std::string readFile(const fs::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

} // namespace loopswap::test
