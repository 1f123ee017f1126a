// A program written on samples/workloads/workload.h, loaded into this process, which takes the
// runtime's place: any variant of its busiest region can then be run on its real data.
#pragma once

#include "protocol/messages.h"
#include "protocol/variant_entry.h"

#include <filesystem>
#include <map>

namespace loopswap::corpus {

struct LinkedVariant {
  protocol::VariantEntry entry = nullptr;
  std::uint64_t scratchBytes = 0;
  std::uint64_t threadScratchBytes = 0;
};

LinkedVariant link(const protocol::CompiledVariant& compiled);

/// One at a time. Methods throw std::runtime_error.
class LiveWorkload {
public:
  explicit LiveWorkload(const std::filesystem::path& source);
  ~LiveWorkload();
  LiveWorkload(const LiveWorkload&) = delete;
  LiveWorkload& operator=(const LiveWorkload&) = delete;

  [[nodiscard]] const std::filesystem::path& source() const { return source_; }
  [[nodiscard]] std::string name() const { return source_.stem(); }
  /// Where the busiest region starts.
  [[nodiscard]] std::uint32_t line() const { return busiest_->descriptor->line; }
  /// Of the busiest region. Sizes that differ between its calls are parameters.
  [[nodiscard]] const protocol::ShapeRequest& request() const { return request_; }
  /// Call it before running a variant.
  void accept(const protocol::ShapeDescription& description);

  /// The processor time of one call, without the other regions. With no entry, the original runs.
  double run(const LinkedVariant& variant);
  /// Throws unless the last call left the bytes that the original does.
  void checkResult(const std::string& schedule) const;

  std::int32_t enter(const protocol::RegionSlot& slot, protocol::Word* frame);
  void leave(const protocol::RegionSlot& slot);

private:
  struct alignas(protocol::scratchAlignment) ScratchLine {};
  struct ObservedRegion {
    protocol::ShapeRequest request;
    double ns = 0;
  };

  void observe(const protocol::RegionSlot& slot, const protocol::Word* frame);

  std::filesystem::path source_;
  void* library_ = nullptr;
  void (*reset_)() = nullptr;
  void (*call_)() = nullptr;
  std::uint64_t (*hash_)() = nullptr;
  std::uint64_t expectedHash_ = 0;

  std::map<const protocol::RegionSlot*, ObservedRegion> regions_;
  const protocol::RegionSlot* busiest_ = nullptr;
  protocol::ShapeRequest request_;
  protocol::ShapeDescription description_;
  LinkedVariant variant_;
  std::vector<ScratchLine> scratch_;
  double enteredNs_ = 0;
  double elsewhereNs_ = 0;
};

/// Returns its standard error. Throws std::runtime_error if it fails.
std::string runCommand(const std::vector<std::string>& command);

/// With the plugin, and with the functions of workload_host.c in place of `main`.
void compileWorkload(const std::filesystem::path& source, const std::string& object,
                     const std::string& cpu = "native");

/// Of the calling thread.
double processorNs();

} // namespace loopswap::corpus
