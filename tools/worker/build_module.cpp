#include "tools/worker/build_module.h"

#include "protocol/channel.h"
#include "protocol/module_build.h"
#include "tools/worker/describe_functions.h"
#include "tools/worker/server.h"
#include "tools/wrapper/process.h"
#include "tools/wrapper/temporary_directory.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/TargetParser/Host.h>

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

namespace loopswap::worker {
namespace {

namespace fs = std::filesystem;
using protocol::BuiltModule;
using protocol::Outcome;
using Words = std::vector<std::string>;

/// What messages and reports call the code.
const std::string sourceName = "<source>";

/// The code or the options are at fault.
struct Rejection : std::runtime_error {
  using std::runtime_error::runtime_error;
};

fs::path findWrapper() {
  const fs::path home = fs::read_symlink("/proc/self/exe").parent_path();
  fs::path built = home / "../wrapper/loopswap-cc";
  if (fs::exists(built)) return built;
  return home / fs::path(LOOPSWAP_BINDIR "/loopswap-cc")
                    .lexically_relative(fs::path(LOOPSWAP_LIBDIR) / "loopswap");
}

/// Runs loopswap-cc under the caller's options.
class Compiler {
public:
  explicit Compiler(const std::string& options) {
    llvm::BumpPtrAllocator memory;
    llvm::StringSaver saver(memory);
    llvm::SmallVector<const char*> words;
    llvm::cl::TokenizeGNUCommandLine(options, saver, words);
    options_.assign(words.begin(), words.end());
    // The code is here to be tuned, so even loops that `--auto` leaves alone become regions.
    if (llvm::none_of(options_, [](const std::string& word) {
          return word.starts_with("--kernel") || word.starts_with("--fast-kernel") ||
                 word == "--auto";
        }))
      llvm::append_values(options_, "--kernel", "*");
  }

  std::string run(const std::string& code, const char* language, const Words& goal) {
    const fs::path output = fs::path(directory_.path()) / std::to_string(++runs_);
    // No path reaches a region's bitcode, so the store knows the same code in the next run.
    Words command = {
        findWrapper(), "-O3", "-march=native", "-fPIC", "-ffile-compilation-dir=.", "-x", language,
        "-",           "-x",  "none"};
    llvm::append_range(command, options_);
    llvm::append_range(command, goal);
    llvm::append_values(command, "-Wno-unused-command-line-argument", "-o", output.string());
    const wrapper::ProcessResult outcome = wrapper::runProcess(command, code);
    diagnostics_ = outcome.diagnostics;
    if (outcome.status == wrapper::notFoundStatus || outcome.status == wrapper::notExecutableStatus)
      throw std::runtime_error(diagnostics_);
    if (outcome.status != 0) throw Rejection(diagnostics_);
    const auto file = llvm::MemoryBuffer::getFile(output.string());
    if (!file) throw Rejection("with these options, the compiler writes no output");
    return (*file)->getBuffer().str();
  }

  /// The wrapper's first, which says why the code will not be tuned.
  [[nodiscard]] std::string warning() const {
    const llvm::StringRef text = diagnostics_;
    return text.split("loopswap: warning: ").second.split('\n').first.str();
  }

private:
  Words options_;
  wrapper::TemporaryDirectory directory_;
  int runs_ = 0;
  std::string diagnostics_;
};

/// A caller may well count the final NUL.
std::string asText(llvm::StringRef code) {
  code.consume_front("\xEF\xBB\xBF");
  return code.rtrim('\0').str();
}

std::unique_ptr<llvm::Module> parse(const std::string& code, llvm::LLVMContext& context) {
  std::string problems;
  llvm::raw_string_ostream out(problems);
  llvm::SMDiagnostic diagnostic;
  auto module = llvm::parseIR({code, sourceName}, diagnostic, context);
  if (!module) diagnostic.print(nullptr, out, false);
  if (!module || llvm::verifyModule(*module, &out)) throw Rejection(problems);
  return module;
}

/// As bitcode. The plugin leaves alone a module that names no target.
std::string forThisMachine(llvm::Module& module) {
  const llvm::Triple host(llvm::sys::getProcessTriple());
  const llvm::Triple& target = module.getTargetTriple();
  if (!target.empty() && (target.getArch() != host.getArch() || target.getOS() != host.getOS()))
    throw Rejection("the IR is for " + target.str() + ", and this machine is " + host.str());
  module.setTargetTriple(host);
  std::string bitcode;
  llvm::raw_string_ostream out(bitcode);
  llvm::WriteBitcodeToFile(module, out);
  return bitcode;
}

BuiltModule build(const protocol::ModuleRequest& request) {
  std::string code(request.code.begin(), request.code.end());
  const std::uint8_t* bytes = request.code.data();
  const bool isBitcode = code.size() >= 4 && llvm::isBitcode(bytes, bytes + code.size());
  if (isBitcode && !request.isLlvm) throw Rejection("the code is LLVM bitcode, not C");
  if (!isBitcode) code = asText(code);

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = request.isLlvm ? parse(code, context) : nullptr;
  Compiler compiler(request.options);
  if (request.isLlvm) {
    code = forThisMachine(*module);
  } else {
    code.insert(0, "#line 1 \"" + sourceName + "\"\n");
    const Words typesOnly = {"-c", "-emit-llvm", "-g", "-Xclang", "-disable-llvm-passes"};
    module = parse(compiler.run(code, "c", typesOnly), context);
  }
  // A function's calls reach the module's own definitions, even of names that the process has too.
  const std::string library =
      compiler.run(code, request.isLlvm ? "ir" : "c",
                   {"-shared", "-fno-semantic-interposition", "-Wl,-Bsymbolic", "-lm"});
  return {.messages = compiler.warning(),
          .library = {library.begin(), library.end()},
          .signatures = describeFunctions(*module, !request.isLlvm)};
}

[[noreturn]] void answer(const protocol::Channel& channel, const BuiltModule& module) {
  _exit(channel.send(encode(module)) ? 0 : 1);
}

} // namespace

void buildModule(int socket) {
  yieldToApplication();
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  protocol::Channel channel(socket);
  // LLVM's readers give up in this way on some malformed IR.
  llvm::install_fatal_error_handler(
      [](void* channel, const char* reason, bool) {
        answer(*static_cast<protocol::Channel*>(channel), {Outcome::Refused, reason});
      },
      &channel);
  try {
    const auto request = channel.receive();
    if (!request) _exit(1);
    answer(channel, build(protocol::decodeModuleRequest(*request)));
  } catch (const Rejection& rejection) {
    answer(channel, {Outcome::Refused, rejection.what()});
  } catch (const std::exception& error) {
    answer(channel, {Outcome::Failed, error.what()});
  }
}

} // namespace loopswap::worker
