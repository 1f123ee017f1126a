#include "runtime/jit/linker.h"

#include <llvm/ExecutionEngine/JITLink/JITLink.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#include <llvm/Support/MemoryBuffer.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cinttypes>
#include <stdexcept>

namespace loopswap::jit {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) throw std::runtime_error(llvm::toString(std::move(error)));
}

template <class T> T checked(llvm::Expected<T> value) {
  check(value.takeError());
  return std::move(*value);
}

/// The application's own definition comes first, as it does for the original.
void* findFunction(const std::string& name) {
  void* address = dlsym(RTLD_DEFAULT, name.c_str());
  for (const char* library : {"libm.so.6", "libmvec.so.1", "libgcc_s.so.1"})
    if (void* handle = address ? nullptr : dlopen(library, RTLD_NOW | RTLD_LOCAL))
      address = dlsym(handle, name.c_str());
  return address;
}

class ProcessSymbols : public orc::DefinitionGenerator {
public:
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/,
                            orc::JITDylib& library, orc::JITDylibLookupFlags /*flags*/,
                            const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : wanted)
      if (void* address = findFunction((*name).str()))
        found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
    if (found.empty()) return llvm::Error::success();
    return library.define(orc::absoluteSymbols(std::move(found)));
  }
};

bool isExecutable(orc::MemProt protection) {
  return (llvm::to_underlying(protection) & llvm::to_underlying(orc::MemProt::Exec)) != 0;
}

/// Notes where the code of the object being linked has gone.
class CodeLocator : public orc::LinkGraphLinkingLayer::Plugin {
public:
  void modifyPassConfig(orc::MaterializationResponsibility& /*owner*/,
                        llvm::jitlink::LinkGraph& /*graph*/,
                        llvm::jitlink::PassConfiguration& passes) override {
    passes.PostAllocationPasses.emplace_back([this](llvm::jitlink::LinkGraph& graph) {
      ranges.clear();
      for (const auto& section : graph.sections())
        if (isExecutable(section.getMemProt()))
          ranges.push_back(llvm::jitlink::SectionRange(section).getRange());
      return llvm::Error::success();
    });
  }
  llvm::Error notifyFailed(orc::MaterializationResponsibility& /*owner*/) override {
    return llvm::Error::success();
  }
  llvm::Error notifyRemovingResources(orc::JITDylib& /*library*/,
                                      orc::ResourceKey /*key*/) override {
    return llvm::Error::success();
  }
  void notifyTransferringResources(orc::JITDylib& /*library*/, orc::ResourceKey /*to*/,
                                   orc::ResourceKey /*from*/) override {}

  std::vector<orc::ExecutorAddrRange> ranges;
};

/// Every variant defines the same symbol, so each has a library of its own.
class LinkedCode : public Code {
public:
  explicit LinkedCode(orc::JITDylib& library) : library_(library) {}
  ~LinkedCode() override {
    llvm::consumeError(library_.getExecutionSession().removeJITDylib(library_));
  }

private:
  orc::JITDylib& library_;
};

/// All of ORC's work happens on the calling thread.
struct Session {
  Session()
      : orc(checked(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        layer(orc), process(orc.createBareJITDylib("process")) {
    orc.setErrorReporter([this](llvm::Error error) { cause = llvm::toString(std::move(error)); });
    process.addGenerator(std::make_unique<ProcessSymbols>());
    layer.addPlugin(locator);
  }
  ~Session() { llvm::consumeError(orc.endSession()); }

  orc::ExecutionSession orc;
  orc::ObjectLinkingLayer layer;
  orc::JITDylib& process;
  std::shared_ptr<CodeLocator> locator = std::make_shared<CodeLocator>();
  std::string cause; ///< Of the last failure; a failed lookup names only the symbol.
};

void appendToPerfMap(std::span<const orc::ExecutorAddrRange> ranges, const std::string& name) {
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (file < 0) return;
  for (const orc::ExecutorAddrRange& range : ranges)
    dprintf(file, "%" PRIx64 " %" PRIx64 " %s\n", range.Start.getValue(), range.size(),
            name.c_str());
  close(file);
}

class OrcLinker : public Linker {
public:
  explicit OrcLinker(bool perfMap) : perfMap_(perfMap) {}

  std::unique_ptr<Code> link(std::span<const std::uint8_t> object,
                             const std::string& name) override {
    if (!session_) session_ = std::make_unique<Session>();
    orc::JITDylib& library = session_->orc.createBareJITDylib(std::to_string(++count_));
    auto code = std::make_unique<LinkedCode>(library);
    library.addToLinkOrder(session_->process);
    const llvm::StringRef bytes(reinterpret_cast<const char*>(object.data()), object.size());
    check(session_->layer.add(library, llvm::MemoryBuffer::getMemBufferCopy(bytes, name)));

    session_->cause.clear();
    auto symbol = session_->orc.lookup(
        orc::makeJITDylibSearchOrder(&library, orc::JITDylibLookupFlags::MatchAllSymbols),
        session_->orc.intern(protocol::variantSymbolName));
    if (!symbol) {
      const std::string message = llvm::toString(symbol.takeError());
      throw std::runtime_error(session_->cause.empty() ? message : session_->cause);
    }
    code->entry = symbol->getAddress().toPtr<protocol::VariantEntry>();
    for (const orc::ExecutorAddrRange& range : session_->locator->ranges)
      code->bytes += range.size();
    if (perfMap_) appendToPerfMap(session_->locator->ranges, name);
    return code;
  }

private:
  bool perfMap_;
  std::unique_ptr<Session> session_;
  std::uint64_t count_ = 0;
};

} // namespace

std::unique_ptr<Linker> makeOrcLinker(bool perfMap) { return std::make_unique<OrcLinker>(perfMap); }

} // namespace loopswap::jit
