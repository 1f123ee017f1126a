// Kernels made at run time. The worker builds a shared library with the plugin, so from its loading
// on, a module is tuned, and can be unloaded, like any library of the application's.
#include "protocol/channel.h"
#include "protocol/module_build.h"
#include "runtime/api/lifetime.h"
#include "runtime/api/signature.h"
#include "runtime/api/status.h"
#include "runtime/engine/process/process_info.h"
#include "runtime/jit/spawn_detached.h"
#include "runtime/support/descriptor.h"
#include "runtime/support/signals_blocked.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <csignal>

namespace loopswap::api {
namespace {

struct LoadedModule {
  void* library = nullptr;
  std::string path;
  std::map<std::string, std::string> signatures;
};

/// A handle is a serial number, so a stale one is recognized, and never means another module.
std::atomic<std::uintptr_t> lastSerial = 0;
std::mutex registryMutex;
std::map<const loopswap_module*, std::shared_ptr<const LoadedModule>> registry;

Descriptor startWorker() {
  // Starting it shares this memory with another process for a moment, in which none of the
  // application's signal handlers may run.
  const SignalsBlocked blocked;
  const std::string program = workerProgram();
  try {
    return jit::spawnDetached({{program, "build"}, engine::workerEnvironment()}).socket;
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot start " + program);
  }
}

protocol::BuiltModule build(const protocol::ModuleRequest& request) {
  const Descriptor socket = startWorker();
  protocol::Channel channel(socket.get());
  const auto reply = channel.send(encode(request)) ? channel.receive() : std::nullopt;
  if (!reply) throw std::runtime_error("the compiler ended without an answer");
  protocol::BuiltModule built = protocol::decodeBuiltModule(*reply);
  if (built.outcome == protocol::Outcome::Failed) throw std::runtime_error(built.messages);
  if (built.outcome == protocol::Outcome::Refused)
    throw StatusError(LOOPSWAP_COMPILE_ERROR, built.messages);
  if (!built.messages.empty()) engine::complain(built.messages);
  return built;
}

/// The loader takes a path that it has seen for the same library, and descriptors are reused. So
/// the path spells out the serial number, in components that lead nowhere else.
std::string uniquePath(const Descriptor& file, std::uintptr_t serial) {
  std::string path = std::filesystem::canonical("/proc/thread-self") / "fd/";
  for (; serial != 0; serial /= 2) path += serial % 2 != 0 ? "./" : "/";
  return path + std::to_string(file.get());
}

/// From memory, since the temporary directory of a cluster's node often forbids execution.
LoadedModule load(protocol::BuiltModule built, std::uintptr_t serial) {
  const Descriptor file(memfd_create("loopswap-module", MFD_CLOEXEC));
  if (!file ||
      !file.writeAll({reinterpret_cast<const char*>(built.library.data()), built.library.size()}))
    throw std::system_error(errno, std::generic_category(), "cannot hold the module in memory");
  LoadedModule module{.path = uniquePath(file, serial), .signatures = std::move(built.signatures)};
  module.library = dlopen(module.path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module.library) return module;
  std::string reason = dlerror();
  if (reason.starts_with(module.path + ": ")) reason.erase(0, module.path.size() + 2);
  throw StatusError(reason.starts_with("undefined symbol") ? LOOPSWAP_COMPILE_ERROR
                                                           : LOOPSWAP_FAILED,
                    "cannot load the module: " + reason);
}

enum class Then { Keep, Forget };

std::shared_ptr<const LoadedModule> moduleOf(const loopswap_module* handle, Then then) {
  const std::scoped_lock lock(registryMutex);
  const auto found = registry.find(handle);
  if (found == registry.end())
    throw StatusError(LOOPSWAP_WRONG_ORDER, "the module was released, or was never compiled");
  auto module = found->second;
  if (then == Then::Forget) registry.erase(found);
  return module;
}

loopswap_function findFunction(const LoadedModule& module, const std::string& name,
                               const char* signature) {
  const auto defined = module.signatures.find(name);
  if (defined == module.signatures.end()) {
    std::vector<std::string> names;
    names.reserve(module.signatures.size());
    for (const auto& each : module.signatures) names.push_back(each.first);
    throw StatusError(LOOPSWAP_BAD_ARGUMENT,
                      "there is no function " + name + "; the module exports " + listed(names));
  }
  if (signature && !signaturesMatch(signature, defined->second))
    throw StatusError(LOOPSWAP_BAD_ARGUMENT,
                      name + " is " + defined->second + ", not " + signature);
  void* address = dlsym(module.library, name.c_str());
  if (!address) throw StatusError(LOOPSWAP_BAD_ARGUMENT, name + " was hidden by the linker");
  return reinterpret_cast<loopswap_function>(address);
}

void unload(const LoadedModule& module) {
  engine::Service* running = service();
  for (auto* region = running ? running->dispatcher().regions().newest() : nullptr; region;
       region = region->older)
    if (Dl_info owner{};
        !region->released && dladdr(region->slot, &owner) != 0 && module.path == owner.dli_fname)
      region->released = true;
  dlclose(module.library);
}

} // namespace
} // namespace loopswap::api

using namespace loopswap;
using namespace loopswap::api;

loopswap_status loopswap_compile(loopswap_language language, const void* code, size_t bytes,
                                 const char* options, loopswap_module** module) {
  return attempt([=] {
    require(module != nullptr, "the place for the module is null");
    *module = nullptr;
    require(language == LOOPSWAP_LANGUAGE_C || language == LOOPSWAP_LANGUAGE_LLVM,
            "the language is neither LOOPSWAP_LANGUAGE_C nor LOOPSWAP_LANGUAGE_LLVM");
    require(code != nullptr && bytes > 0, "the code is null or empty");
    require(bytes <= std::size_t{32} << 20, "the code is larger than 32 MB");
    const auto* first = static_cast<const std::uint8_t*>(code);
    const std::uintptr_t serial = ++lastSerial;
    auto loaded = std::make_shared<const LoadedModule>(load(
        build({language == LOOPSWAP_LANGUAGE_LLVM, {first, first + bytes}, options ? options : ""}),
        serial));
    auto* handle = reinterpret_cast<loopswap_module*>(serial);
    const std::scoped_lock lock(registryMutex);
    registry[handle] = std::move(loaded);
    *module = handle;
  });
}

loopswap_status loopswap_find_function(loopswap_module* module, const char* name,
                                       const char* signature, loopswap_function* function) {
  return attempt([=] {
    require(function != nullptr, "the place for the function is null");
    *function = nullptr;
    require(module != nullptr, "the module is null");
    require(name != nullptr, "the name is null");
    *function = findFunction(*moduleOf(module, Then::Keep), name, signature);
  });
}

loopswap_status loopswap_release(loopswap_module* module) {
  return attempt([=] {
    if (module) unload(*moduleOf(module, Then::Forget));
  });
}
