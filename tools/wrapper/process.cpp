#include "tools/wrapper/process.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <system_error>

namespace loopswap::wrapper {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File memoryFile(const std::string& contents) {
  File file(fdopen(memfd_create("loopswap", MFD_CLOEXEC), "w+"), std::fclose);
  if (!file || std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a temporary file");
  return file;
}

std::string contentsOf(const File& file) {
  std::string contents;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0;
       (count = pread(fileno(file.get()), buffer.data(), buffer.size(), contents.size())) > 0;)
    contents.append(buffer.data(), count);
  return contents;
}

} // namespace

ProcessResult runProcess(const std::vector<std::string>& command,
                         const std::optional<std::string>& input) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  const File in = memoryFile(input.value_or(""));
  const File errors = memoryFile("");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (input) posix_spawn_file_actions_adddup2(&actions, fileno(in.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(errors.get()), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw CannotStart(error, command[0]);

  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "cannot wait for " + command[0]);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contentsOf(errors)};
}

} // namespace loopswap::wrapper
