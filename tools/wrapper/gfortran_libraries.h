// Lets flang use an MPI that was built with gfortran.
#pragma once

#include "tools/wrapper/command_line.h"
#include "tools/wrapper/gfortran/translate_module.h"
#include "tools/wrapper/temporary_directory.h"

#include <memory>

namespace loopswap::wrapper {

/// Keeps translated modules and headers in a temporary directory, which flang searches first.
/// A translation depends only on its original, so modules that were compiled against one by an
/// earlier command stay valid.
class GfortranLibraries {
public:
  GfortranLibraries(const CommandLine& line, std::string flang);

  /// To go before the user's options.
  [[nodiscard]] std::vector<std::string> options() const;

  /// Translates the modules that flang's diagnostics say it could not read. Returns whether
  /// another attempt would get further. Throws std::runtime_error, with the cause and the remedy,
  /// for a module of gfortran's that cannot be used.
  bool translateModulesMissedIn(const std::string& diagnostics);

  /// Explains the names in the diagnostics that a translation has left out.
  [[nodiscard]] std::vector<std::string> notesOn(const std::string& diagnostics) const;

private:
  const std::string& directory();
  [[nodiscard]] std::optional<std::filesystem::path>
  findGfortranModule(const std::string& module) const;
  void adaptMpiHeader(const std::vector<std::string>& includeDirectories);
  const gfortran::Translation* translate(const std::string& module, std::string& source);
  void compile(const std::string& source);

  std::vector<std::string> searchPath_;
  std::string flang_;
  std::unique_ptr<TemporaryDirectory> directory_;
  std::map<std::string, gfortran::Translation> translations_;
};

} // namespace loopswap::wrapper
