// The conversation between the runtime and its worker, over a stream socket.
#pragma once

#include "protocol/messages.h"

#include <span>
#include <stdexcept>

namespace loopswap::protocol {

/// The worker finds its socket at this descriptor.
inline constexpr int workerSocket = 3;

enum class JobKind : std::uint8_t { Describe, Propose, Compile, Simulate, Forget };

/// Every job but Forget gets one reply. Replies come in any order.
struct Job {
  std::uint64_t id = 0;
  JobKind kind = JobKind::Describe;
  std::uint64_t shape = 0;
  /// Present in the first job that a worker gets for a shape, and in the first after Forget.
  std::optional<ShapeRequest> request;
  std::string schedule;                  ///< To compile or simulate.
  std::vector<Measurement> measurements; ///< To propose from.
  std::vector<DataCopy> indexData;       ///< To simulate with.
  SearchDepth depth = SearchDepth::Live; ///< To propose to.
  /// The processor time after which a proposal is wanted, or 0 for the planner's own limit.
  double planningNs = 0;
  /// What the proposal is to improve on, or 0 for the original's estimate.
  double originalNs = 0;
};

enum class Outcome : std::uint8_t { Done, Refused, Failed };

/// When the outcome is Done, the field that belongs to the job's kind is present.
struct Reply {
  std::uint64_t job = 0;
  Outcome outcome = Outcome::Done;
  Remark reason;
  double processorNs = 0;
  std::optional<ShapeDescription> description;
  std::optional<Proposal> proposal;
  std::optional<CompiledVariant> variant;
  std::optional<Simulation> simulation;
  /// With Refused: the analysis gave up, so what the job asked for may well be legal.
  bool unknown = false;
};

/// A reply has no more of a proposal's refusals, since the application pays for decoding them.
inline constexpr std::size_t mostRefusals = 64;

class WireError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The data may well be sound, so it must not be replaced.
class NewerFormat : public WireError {
public:
  using WireError::WireError;
};

using Bytes = std::vector<std::uint8_t>;

/// A packet is a magic number, a version, the payload's size and checksum, and the payload.
Bytes pack(std::span<const std::uint8_t> payload);
/// Removes the first packet from `stream` and returns its payload, or nothing if it is not all
/// there yet. Throws WireError on anything but a sound packet of this version.
std::optional<Bytes> unpack(Bytes& stream);

/// Payloads are MessagePack. Decoding throws WireError.
Bytes encode(const Job& job);
Bytes encode(const Reply& reply);
Job decodeJob(std::span<const std::uint8_t> payload);
Reply decodeReply(std::span<const std::uint8_t> payload);

} // namespace loopswap::protocol
