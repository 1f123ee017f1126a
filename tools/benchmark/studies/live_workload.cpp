#include "tools/benchmark/studies/live_workload.h"

#include "runtime/guard/check_guard.h"
#include "runtime/wire/unpack_bitcode.h"
#include "tests/runtime/scratch_directory.h"
#include "tests/support/link_variant.h"
#include "tools/wrapper/process.h"

#include <algorithm>
#include <dlfcn.h>

namespace loopswap::corpus {
namespace {

LiveWorkload* current = nullptr;

template <typename Function> Function* symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

void* buildAndLoad(const std::filesystem::path& source) {
  const fixture::ScratchDirectory folder;
  const std::string object = folder / "workload.o";
  const std::string library = folder / "workload.so";
  compileWorkload(source, object);
  runCommand({"clang-22", "-shared", object, "-lm", "-o", library});
  void* loaded = dlopen(library.c_str(), RTLD_NOW);
  if (loaded == nullptr) throw std::runtime_error(dlerror());
  return loaded;
}

std::size_t linesFor(std::uint64_t bytes) { return (bytes / protocol::scratchAlignment) + 1; }

struct SerialContext : protocol::VariantContext {
  void* threadScratch;
};

void runSerially(const protocol::VariantContext* context, std::int64_t first, std::int64_t end,
                 std::int64_t /*grain*/, protocol::ParallelBody body, void* closure) {
  if (first < end)
    body(closure, first, end, static_cast<const SerialContext*>(context)->threadScratch);
}

} // namespace

std::string runCommand(const std::vector<std::string>& command) {
  wrapper::ProcessResult outcome = wrapper::runProcess(command, "");
  if (outcome.status != 0) throw std::runtime_error(command[0] + " failed: " + outcome.diagnostics);
  return std::move(outcome.diagnostics);
}

void compileWorkload(const std::filesystem::path& source, const std::string& object,
                     const std::string& cpu) {
  runCommand({LOOPSWAP_CC, "--kernel", "kernel", "-O2", "-march=" + cpu, "-fno-math-errno", "-fPIC",
              "-DWORKLOAD=\"" + std::filesystem::absolute(source).string() + "\"", "-c",
              std::string(STUDY_SOURCES) + "/workload_host.c", "-o", object});
}

double processorNs() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (1e9 * static_cast<double>(time.tv_sec)) + static_cast<double>(time.tv_nsec);
}

LinkedVariant link(const protocol::CompiledVariant& compiled) {
  return {test::linkVariant({compiled.object.begin(), compiled.object.end()}),
          compiled.scratchBytes, compiled.threadScratchBytes};
}

LiveWorkload::LiveWorkload(const std::filesystem::path& source)
    : source_(source), library_(buildAndLoad(source)),
      reset_(symbol<void()>(library_, "workload_reset")),
      call_(symbol<void()>(library_, "workload_call")),
      hash_(symbol<std::uint64_t()>(library_, "workload_hash")) {
  current = this;
  symbol<void()>(library_, "workload_setup")();
  run({});
  expectedHash_ = hash_();
  if (regions_.empty()) throw std::runtime_error("no region of its kernel ran");
  const auto busiest =
      std::ranges::max_element(regions_, {}, [](const auto& entry) { return entry.second.ns; });
  busiest_ = busiest->first;
  request_ = busiest->second.request;
}

LiveWorkload::~LiveWorkload() { dlclose(library_); }

void LiveWorkload::accept(const protocol::ShapeDescription& description) {
  if (description.refusal) throw std::runtime_error(description.refusal->text);
  description_ = description;
}

double LiveWorkload::run(const LinkedVariant& variant) {
  variant_ = variant;
  const std::size_t lines = linesFor(variant.scratchBytes) + linesFor(variant.threadScratchBytes);
  scratch_.resize(std::max(scratch_.size(), lines));
  elsewhereNs_ = 0;
  reset_();
  const double start = processorNs();
  call_();
  return processorNs() - start - elsewhereNs_;
}

void LiveWorkload::checkResult(const std::string& schedule) const {
  if (hash_() != expectedHash_) throw std::runtime_error("WRONG RESULT under " + schedule);
}

void LiveWorkload::observe(const protocol::RegionSlot& slot, const protocol::Word* frame) {
  const protocol::RegionDescriptor& region = *slot.descriptor;
  protocol::ShapeRequest& request = regions_[&slot].request;
  if (request.bitcode.empty())
    request = {.bitcode = protocol::unpackBitcode(region, region.bitcode),
               .roles = {region.inputRoles, region.inputRoles + region.inputCount},
               .inputs = {frame, frame + region.inputCount}};
  for (std::size_t input = 0; input < request.roles.size(); ++input)
    if (request.roles[input] == protocol::InputRole::Size && request.inputs[input] != frame[input])
      request.roles[input] = protocol::InputRole::Bound;
}

std::int32_t LiveWorkload::enter(const protocol::RegionSlot& slot, protocol::Word* frame) {
  const auto complete = slot.descriptor->completeFrame;
  if (complete != nullptr && complete(frame) == 0) return protocol::runOriginal;
  if (&slot != busiest_) {
    if (busiest_ == nullptr) observe(slot, frame);
    enteredNs_ = processorNs();
    return protocol::runOriginalThenLeave;
  }
  if (variant_.entry == nullptr || !dispatch::checkGuard(description_.guard, frame) ||
      !dispatch::checkRows(description_.guard, frame))
    return protocol::runOriginal;
  const SerialContext context{{scratch_.data(), 0, description_.stepCount, runSerially},
                              &scratch_[linesFor(variant_.scratchBytes)]};
  return variant_.entry(frame, &context);
}

void LiveWorkload::leave(const protocol::RegionSlot& slot) {
  const double ns = processorNs() - enteredNs_;
  regions_[&slot].ns += ns;
  elsewhereNs_ += ns;
}

} // namespace loopswap::corpus

std::int32_t loopswap_enter(loopswap::protocol::RegionSlot* slot, loopswap::protocol::Word* frame,
                            loopswap::protocol::Probe* /*probe*/) noexcept {
  return loopswap::corpus::current->enter(*slot, frame);
}

void loopswap_leave(loopswap::protocol::RegionSlot* slot,
                    loopswap::protocol::Probe* /*probe*/) noexcept {
  loopswap::corpus::current->leave(*slot);
}
