#include "runtime/jit/linker.h"

#include <llvm/ExecutionEngine/JITLink/JITLink.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/Debugging/DebugInfoSupport.h>
#include <llvm/ExecutionEngine/Orc/Debugging/ELFDebugObjectPlugin.h>
#include <llvm/ExecutionEngine/Orc/Debugging/PerfSupportPlugin.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/Shared/PerfSharedStructs.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderPerf.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/MemoryBuffer.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cinttypes>
#include <set>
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

/// Notes where the code of the object being linked has gone and what it calls, and gives its
/// functions `name`.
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
    // By now the symbols have been looked up, and only the plugins after this one read them.
    passes.PostFixupPasses.emplace_back([this](llvm::jitlink::LinkGraph& graph) {
      for (llvm::jitlink::Symbol* symbol : graph.defined_symbols())
        if (symbol->hasName() && symbol->isCallable()) symbol->setName(graph.intern(name));
      imports.clear();
      for (const llvm::jitlink::Symbol* symbol : graph.external_symbols())
        imports.push_back({importNames_.emplace(*symbol->getName()).first->c_str(),
                           symbol->getAddress().toPtr<const void*>()});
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

  std::string name;
  std::vector<orc::ExecutorAddrRange> ranges;
  std::vector<protocol::MathFunction> imports;

private:
  std::set<std::string> importNames_;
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

/// ORC moves each line 64 bytes on, for an ELF header that perf now allows for by itself.
orc::shared::CWrapperFunctionBuffer writeJitdumpRecords(const char* data, std::size_t size) {
  using Format = orc::shared::SPSArgList<orc::shared::SPSPerfJITRecordBatch>;
  constexpr std::uint64_t headerBytes = 64;
  orc::PerfJITRecordBatch batch;
  if (orc::shared::SPSInputBuffer in(data, size); !Format::deserialize(in, batch))
    return llvm_orc_registerJITLoaderPerfImpl(data, size);
  for (orc::PerfJITDebugInfoRecord& function : batch.DebugInfoRecords)
    for (orc::PerfJITDebugEntry& line : function.Entries) line.Addr -= headerBytes;
  std::vector<char> mended(size);
  orc::shared::SPSOutputBuffer out(mended.data(), size);
  Format::serialize(out, batch);
  return llvm_orc_registerJITLoaderPerfImpl(mended.data(), size);
}

/// All of ORC's work happens on the calling thread.
struct Session {
  explicit Session(Symbols symbols)
      : orc(checked(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        layer(orc), process(orc.createBareJITDylib("process")) {
    orc.setErrorReporter([this](llvm::Error error) { cause = llvm::toString(std::move(error)); });
    process.addGenerator(std::make_unique<ProcessSymbols>());
    layer.addPlugin(locator);
    if (symbols == Symbols::Jitdump) writeJitdump();
    if (symbols == Symbols::Gdb) informDebugger();
  }

  void writeJitdump() {
    layer.addPlugin(std::make_shared<orc::DebugInfoPreservationPlugin>());
    layer.addPlugin(std::make_shared<orc::PerfSupportPlugin>(
        orc.getExecutorProcessControl(),
        orc::ExecutorAddr::fromPtr(&llvm_orc_registerJITLoaderPerfStart),
        orc::ExecutorAddr::fromPtr(&llvm_orc_registerJITLoaderPerfEnd),
        orc::ExecutorAddr::fromPtr(&writeJitdumpRecords), /*EmitDebugInfo=*/true,
        /*EmitUnwindInfo=*/false));
  }

  void informDebugger() {
    llvm::Error error = llvm::Error::success();
    auto plugin = std::make_shared<orc::ELFDebugObjectPlugin>(orc, /*RequireDebugSections=*/false,
                                                              /*AutoRegisterCode=*/true, error);
    check(std::move(error));
    layer.addPlugin(std::move(plugin));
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
  explicit OrcLinker(Symbols symbols) : symbols_(symbols) {}

  std::unique_ptr<Code> link(std::span<const std::uint8_t> object, const std::string& name,
                             std::span<const protocol::MathFunction> functions) override {
    if (!session_) session_ = std::make_unique<Session>(symbols_);
    session_->locator->name = name;
    orc::JITDylib& library = session_->orc.createBareJITDylib(std::to_string(++count_));
    std::unique_ptr<Code> code =
        symbols_ == Symbols::Off ? std::make_unique<LinkedCode>(library) : std::make_unique<Code>();
    library.addToLinkOrder(session_->process);
    for (const auto& [callee, address] : functions)
      check(library.define(orc::absoluteSymbols(
          {{session_->orc.intern(callee),
            {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported}}})));
    const llvm::StringRef bytes(reinterpret_cast<const char*>(object.data()), object.size());
    auto copy = llvm::MemoryBuffer::getMemBufferCopy(bytes, name);
    if (!copy) throw std::runtime_error("there is no memory for it");
    check(session_->layer.add(library, std::move(copy)));

    session_->cause.clear();
    auto symbol = session_->orc.lookup(
        orc::makeJITDylibSearchOrder(&library, orc::JITDylibLookupFlags::MatchAllSymbols),
        session_->orc.intern(protocol::variantSymbolName));
    if (!symbol) {
      const std::string message = llvm::toString(symbol.takeError());
      if (session_->cause.starts_with("PerfState"))
        throw std::runtime_error("cannot write a jitdump under JITDUMPDIR, which must be absolute");
      throw std::runtime_error(session_->cause.empty() ? message : session_->cause);
    }
    code->entry = symbol->getAddress().toPtr<protocol::VariantEntry>();
    for (const orc::ExecutorAddrRange& range : session_->locator->ranges)
      code->bytes += range.size();
    code->imports = session_->locator->imports;
    if (symbols_ == Symbols::PerfMap) appendToPerfMap(session_->locator->ranges, name);
    return code;
  }

private:
  Symbols symbols_;
  std::unique_ptr<Session> session_;
  std::uint64_t count_ = 0;
};

} // namespace

std::unique_ptr<Linker> makeOrcLinker(Symbols symbols) {
  return std::make_unique<OrcLinker>(symbols);
}

void terminateOnFatalErrors() {
  llvm::install_fatal_error_handler([](void*, const char*, bool) { std::terminate(); });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) {
    if (const std::new_handler handler = std::get_new_handler()) handler();
    std::terminate();
  });
}

} // namespace loopswap::jit
