#include "runtime/jit/linker.h"

#include "runtime/jit/code_area.h"
#include "runtime/libc/process.h"
#include "runtime/math/routines.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ExecutionEngine/JITLink/JITLink.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/Debugging/DebugInfoSupport.h>
#include <llvm/ExecutionEngine/Orc/Debugging/ELFDebugObjectPlugin.h>
#include <llvm/ExecutionEngine/Orc/Debugging/PerfSupportPlugin.h>
#include <llvm/ExecutionEngine/Orc/MapperJITLinkMemoryManager.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/Shared/PerfSharedStructs.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderPerf.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/MemoryBuffer.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>

namespace loopswap::jit {

// deferred_constructors.ld defines these. Programs that are linked without it have none to run.
using Constructor = void (*)();
[[gnu::weak, gnu::visibility("hidden")]] extern const Constructor
    firstConstructor asm("loopswap_llvm_constructors");
[[gnu::weak, gnu::visibility("hidden")]] extern const Constructor
    endOfConstructors asm("loopswap_llvm_constructors_end");

namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) throw std::runtime_error(llvm::toString(std::move(error)));
}

template <class T> T checked(llvm::Expected<T> value) {
  check(value.takeError());
  return std::move(*value);
}

void constructLlvm() {
  static std::once_flag constructed;
  std::call_once(constructed, [] {
    for (const Constructor construct : std::span(&firstConstructor, &endOfConstructors))
      construct();
  });
}

void* libmvecFunction(const char* name) {
  if (!llvm::StringRef(name).starts_with("_ZGV") || !libc::allocatorIsThreadSafe()) return nullptr;
  void* library = dlopen("libmvec.so.1", RTLD_NOW | RTLD_LOCAL);
  return library ? dlsym(library, name) : nullptr;
}

/// A math function is the application's own if it has one, as it is for the original. The others,
/// such as `memcpy`, are called by the code generator's choice, and so are always the system's.
void* findFunction(const char* name) {
  // Since libm has the name, `dlsym` will not fail, and so will not allocate an error message.
  if (libc::mathFunction(name)) return dlsym(RTLD_DEFAULT, name);
  if (void* address = libc::cFunction(name)) return address;
  if (void* address = libc::supportFunction(name)) return address;
  if (const auto routine = math::routineNamed(name)) return reinterpret_cast<void*>(routine);
  return libmvecFunction(name);
}

/// Takes memory from the code area, and maps more only when that is full.
class CodeAreaMapper : public orc::InProcessMemoryMapper {
public:
  CodeAreaMapper(std::size_t pageBytes, bool usesArea)
      : InProcessMemoryMapper(pageBytes),
        unused_(usesArea ? acquireCodeArea() : std::span<std::byte>()),
        holdsArea_(!unused_.empty()) {}
  ~CodeAreaMapper() override {
    if (holdsArea_) releaseCodeArea();
  }

  void reserve(std::size_t bytes, OnReservedFunction reserved) override {
    if (bytes > unused_.size()) return InProcessMemoryMapper::reserve(bytes, std::move(reserved));
    const std::span all = std::exchange(unused_, {});
    reserved(orc::ExecutorAddrRange(orc::ExecutorAddr::fromPtr(all.data()), all.size()));
  }

  /// ORC asks for this when a link fails, although other variants may share the reservation.
  void release(llvm::ArrayRef<orc::ExecutorAddr> /*starts*/, OnReleasedFunction released) override {
    released(llvm::Error::success());
  }

private:
  std::span<std::byte> unused_;
  bool holdsArea_;
};

std::unique_ptr<llvm::jitlink::JITLinkMemoryManager> makeMemoryManager(Symbols symbols) {
  const auto pageBytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  // gdb ignores a JIT's object if it lies within a library.
  return std::make_unique<orc::MapperJITLinkMemoryManager>(
      pageBytes, std::make_unique<CodeAreaMapper>(pageBytes, symbols != Symbols::Gdb));
}

class ProcessSymbols : public orc::DefinitionGenerator {
public:
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/,
                            orc::JITDylib& library, orc::JITDylibLookupFlags /*flags*/,
                            const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : wanted)
      if (void* address = findFunction((*name).str().c_str()))
        found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
    if (found.empty()) return llvm::Error::success();
    return library.define(orc::absoluteSymbols(std::move(found)));
  }
};

bool isExecutable(orc::MemProt protection) {
  return (llvm::to_underlying(protection) & llvm::to_underlying(orc::MemProt::Exec)) != 0;
}

/// The pages that hold the object's code and data.
orc::ExecutorAddrRange pagesOf(llvm::jitlink::LinkGraph& graph) {
  std::uint64_t begin = UINT64_MAX;
  std::uint64_t end = 0;
  for (const auto& section : graph.sections()) {
    const llvm::jitlink::SectionRange range(section);
    if (range.empty() || section.getMemLifetime() != orc::MemLifetime::Standard) continue;
    begin = std::min(begin, range.getStart().getValue());
    end = std::max(end, range.getEnd().getValue());
  }
  const auto pageBytes = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  return {orc::ExecutorAddr(llvm::alignDown(begin, pageBytes)),
          orc::ExecutorAddr(llvm::alignTo(end, pageBytes))};
}

/// JITLink makes each record of `.eh_frame` a block. In an FDE, the function's address follows the
/// record's length and its pointer to the common entry.
std::vector<FunctionFrame> framesOf(llvm::jitlink::LinkGraph& graph) {
  constexpr std::size_t functionOffset = 8;
  std::vector<FunctionFrame> frames;
  if (llvm::jitlink::Section* section = graph.findSectionByName(".eh_frame"))
    for (const llvm::jitlink::Block* record : section->blocks())
      for (const llvm::jitlink::Edge& edge : record->edges())
        if (edge.getOffset() == functionOffset)
          frames.push_back({edge.getTarget().getAddress().getValue() + edge.getAddend(),
                            record->getAddress().getValue()});
  return frames;
}

/// Notes where the object being linked has gone and what it calls, and gives its functions `name`.
class CodeLocator : public orc::LinkGraphLinkingLayer::Plugin {
public:
  void modifyPassConfig(orc::MaterializationResponsibility& /*owner*/,
                        llvm::jitlink::LinkGraph& /*graph*/,
                        llvm::jitlink::PassConfiguration& passes) override {
    passes.PostAllocationPasses.emplace_back([this](llvm::jitlink::LinkGraph& graph) {
      pages = pagesOf(graph);
      frames = framesOf(graph);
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
  orc::ExecutorAddrRange pages;
  std::vector<FunctionFrame> frames;
  std::vector<orc::ExecutorAddrRange> ranges;
  std::vector<protocol::MathFunction> imports;

private:
  std::set<std::string> importNames_;
};

/// Every variant defines the same symbol, so each has a library of its own.
class LinkedCode : public Code {
public:
  LinkedCode(orc::JITDylib& library, bool staysMapped)
      : library_(library), staysMapped_(staysMapped) {}
  ~LinkedCode() override {
    frames.reset();
    if (!staysMapped_) llvm::consumeError(library_.getExecutionSession().removeJITDylib(library_));
  }

  std::optional<PublishedFrames> frames;

private:
  orc::JITDylib& library_;
  bool staysMapped_;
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
struct LinkSession {
  explicit LinkSession(Symbols symbols)
      : orc(checked(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        layer(orc, makeMemoryManager(symbols)), process(orc.createBareJITDylib("process")) {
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

  ~LinkSession() { llvm::consumeError(orc.endSession()); }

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
  for (const orc::ExecutorAddrRange& range : ranges) {
    const std::string line = llvm::utohexstr(range.Start.getValue(), /*LowerCase=*/true) + " " +
                             llvm::utohexstr(range.size(), /*LowerCase=*/true) + " " + name + "\n";
    std::ignore = write(file, line.data(), line.size());
  }
  close(file);
}

class OrcLinker : public Linker {
public:
  explicit OrcLinker(Symbols symbols) : symbols_(symbols) {}

  std::unique_ptr<Code> link(std::span<const std::uint8_t> object, const std::string& name,
                             std::span<const protocol::MathFunction> functions) override {
    constructLlvm();
    if (!session_) session_ = std::make_unique<LinkSession>(symbols_);
    session_->locator->name = name;
    orc::JITDylib& library = session_->orc.createBareJITDylib(std::to_string(++count_));
    auto code = std::make_unique<LinkedCode>(library, symbols_ != Symbols::Off);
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
    code->start = symbol->getAddress().getValue();
    for (const orc::ExecutorAddrRange& range : session_->locator->ranges) {
      code->start = std::min<std::uintptr_t>(code->start, range.Start.getValue());
      code->bytes += range.size();
    }
    code->imports = session_->locator->imports;
    const orc::ExecutorAddrRange pages = session_->locator->pages;
    code->frames.emplace(pages.Start.getValue(), pages.End.getValue(), session_->locator->frames);
    if (symbols_ == Symbols::PerfMap) appendToPerfMap(session_->locator->ranges, name);
    return code;
  }

private:
  Symbols symbols_;
  std::unique_ptr<LinkSession> session_;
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
