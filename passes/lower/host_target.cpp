// The one place that knows particular processors.
#include "passes/lower/host_target.h"

#include "passes/lower/lower.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <array>
#include <dlfcn.h>

namespace loopswap {
namespace {

/// An x86 instruction, by LLVM's name for it, that stands for an operation of the tree.
struct TimedOpcode {
  std::string_view name;
  Op op;
  Type type;
  std::int64_t registerBytes;
};

/// The cost model's other operations are sequences of instructions, calls or effects of memory, of
/// which a scheduling model says nothing useful. docs/time-estimate.md has examples.
constexpr std::array<TimedOpcode, 15> timedOpcodes{{
    {"VADDPDrr", Op::FAdd, Type::F64, 16},
    {"VMULPDrr", Op::FMul, Type::F64, 16},
    {"VFMADD231PDr", Op::Fma, Type::F64, 16},
    {"VDIVPSrr", Op::FDiv, Type::F32, 16},
    {"VDIVPSYrr", Op::FDiv, Type::F32, 32},
    {"VDIVPSZrr", Op::FDiv, Type::F32, 64},
    {"VDIVPDrr", Op::FDiv, Type::F64, 16},
    {"VDIVPDYrr", Op::FDiv, Type::F64, 32},
    {"VDIVPDZrr", Op::FDiv, Type::F64, 64},
    {"VSQRTPSr", Op::Sqrt, Type::F32, 16},
    {"VSQRTPSYr", Op::Sqrt, Type::F32, 32},
    {"VSQRTPSZr", Op::Sqrt, Type::F32, 64},
    {"VSQRTPDr", Op::Sqrt, Type::F64, 16},
    {"VSQRTPDYr", Op::Sqrt, Type::F64, 32},
    {"VSQRTPDZr", Op::Sqrt, Type::F64, 64},
}};

/// The models that describe a divider all keep it busy for at least this long. Those of Alder Lake
/// and Sapphire Rapids describe only its port, and so claim a division in every cycle or two.
constexpr double leastDividerCycles = 3;

bool omitsDivider(const InstructionTiming& timing) {
  return timing.op == Op::FDiv && timing.reciprocalThroughput < leastDividerCycles;
}

/// Null if LLVM cannot generate code for this machine.
const llvm::Target* nativeBackend(const llvm::Triple& triple) {
  static const bool failed = llvm::InitializeNativeTarget();
  std::string problem;
  return failed ? nullptr : llvm::TargetRegistry::lookupTarget(triple, problem);
}

/// Asks glibc's libmvec which functions it has, since that depends on its version.
void findVectorMath(Target& target) {
  void* library = target.vectorMathLetters.empty() ? nullptr : dlopen("libmvec.so.1", RTLD_LAZY);
  if (library == nullptr) return;
  const std::string prefix = std::string("_ZGV") + target.vectorMathLetters.back() + "N2";
  for (const std::string name :
       {"acos",  "acosh", "asin", "asinh", "atan",  "atan2", "atanh", "cbrt",  "cos",
        "cosh",  "erf",   "erfc", "exp",   "exp10", "exp2",  "expm1", "hypot", "log",
        "log10", "log1p", "log2", "pow",   "sin",   "sinh",  "tan",   "tanh"})
    for (const char* operands : {"v_", "vv_"})
      if (dlsym(library, std::string(prefix).append(operands).append(name).c_str()) != nullptr)
        target.vectorMath.insert({name, name + "f"});
  dlclose(library);
}

Target hostTargetWith(llvm::StringMap<bool> features) {
  Target target{.cpu = llvm::sys::getHostCPUName().str()};
  // With it, LLVM 22 never finishes lowering some shuffles of 64 bytes.
  if (features.contains("avx512vbmi")) features["avx512vbmi"] = false;
  std::set<std::string> sorted;
  for (const auto& feature : features)
    sorted.insert((feature.getValue() ? "+" : "-") + feature.getKey().str());
  for (const std::string& feature : sorted)
    target.features += (target.features.empty() ? "" : ",") + feature;
  if (features.lookup("avx512vl") && features.lookup("avx512dq")) {
    target.vectorBytes = {64, 32, 16};
    target.vectorRegisters = 32;
    target.cheapMasks = true;
    target.vectorMathLetters = "edb";
  } else if (features.lookup("avx")) {
    target.vectorBytes = {32, 16};
    target.vectorMathLetters = features.lookup("avx2") ? "db" : "cb";
  } else if (features.lookup("sse2")) {
    target.vectorMathLetters = "b";
  } else if (features.lookup("neon")) {
    target.vectorRegisters = 32;
  }
  findVectorMath(target);
  target.timings = instructionTimingsOf(target.cpu);
  return target;
}

} // namespace

std::vector<InstructionTiming> instructionTimingsOf(const std::string& cpu) {
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  const llvm::Target* backend = nativeBackend(triple);
  // For a CPU that it does not recognize, LLVM would answer with the model of Sandy Bridge.
  if (!triple.isX86() || backend == nullptr || cpu == "generic" || cpu.starts_with("x86-64"))
    return {};
  const std::unique_ptr<llvm::MCSubtargetInfo> subtarget(
      backend->createMCSubtargetInfo(triple, cpu, ""));
  const llvm::MCSchedModel& model = subtarget->getSchedModel();
  if (!model.hasInstrSchedModel() || !subtarget->checkFeatures("+avx,+fma")) return {};
  const std::int64_t widestBytes = subtarget->checkFeatures("+avx512f") ? 64 : 32;

  // LLVM does not install the header that numbers the opcodes, so they are found by name.
  const std::unique_ptr<llvm::MCInstrInfo> instructions(backend->createMCInstrInfo());
  std::vector<InstructionTiming> timings;
  for (unsigned opcode = 0; opcode < instructions->getNumOpcodes(); ++opcode) {
    const auto timed = std::ranges::find(
        timedOpcodes, std::string_view(instructions->getName(opcode)), &TimedOpcode::name);
    if (timed == timedOpcodes.end() || timed->registerBytes > widestBytes) continue;
    const llvm::MCSchedClassDesc& schedClass =
        *model.getSchedClassDesc(instructions->get(opcode).getSchedClass());
    if (!schedClass.isValid() || schedClass.isVariant()) continue;
    timings.push_back(
        {timed->op, timed->type, timed->registerBytes,
         static_cast<double>(llvm::MCSchedModel::computeInstrLatency(*subtarget, schedClass)),
         llvm::MCSchedModel::getReciprocalThroughput(*subtarget, schedClass)});
  }
  if (std::ranges::any_of(timings, omitsDivider)) return {};
  return timings;
}

const Target& hostTarget() {
  static const Target target = hostTargetWith(llvm::sys::getHostCPUFeatures());
  return target;
}

Target hostTargetWithoutAvx512() {
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  // Each of these turns the others back on.
  for (auto& feature : features)
    for (const char* family : {"avx512", "avx10", "amx"})
      if (feature.getKey().starts_with(family)) feature.setValue(false);
  return hostTargetWith(std::move(features));
}

} // namespace loopswap
