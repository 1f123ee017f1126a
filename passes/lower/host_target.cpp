// The one place that knows particular processors.
#include "passes/lower/lower.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <dlfcn.h>

namespace loopswap {
namespace {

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
  return target;
}

} // namespace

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
