// What is remembered of one shape, in the store and in messages between MPI ranks.
#pragma once

#include "protocol/wire.h"

namespace loopswap::store {

/// Everything that decides which variant is best, apart from which pointers alias.
struct Key {
  std::string region; ///< The content hash, in hex.
  std::string cpu;
  bool fastMath = false;
  std::uint32_t threads = 1;
  /// The inputs that are folded, and their values.
  std::vector<std::uint32_t> inputs;
  std::vector<protocol::Word> sizes;
  bool operator==(const Key&) const = default;
};

/// What the runs that ended with the search unfinished add up to.
struct History {
  /// How many were too brief for a comparison, and the part of the budget that they left.
  std::uint32_t runs = 0;
  double creditNs = 0;
  bool promising = false;
  /// It is compared with the winner across runs, each of which times one of the two.
  std::optional<protocol::CompiledVariant> challenger;
  std::vector<double> winnerTimes;
  std::vector<double> challengerTimes;
  std::uint32_t losses = 0; ///< How many challengers in a row have lost.
  /// How long the longer runs have used the winner without searching.
  double restedNs = 0;
};

struct Entry {
  Key key;
  std::string kernel;
  std::string file;
  std::uint32_t line = 0;
  std::vector<std::string> sizeNames;
  /// The release and worker that made the object. Empty if there is only a schedule.
  std::string compiler;
  protocol::ShapeDescription description;
  /// Its schedule is "original", with no object, if nothing was faster.
  protocol::CompiledVariant winner;
  double originalNs = 0; ///< 0 if it was not measured.
  double winnerNs = 0;
  std::vector<protocol::Measurement> measurements;
  bool settled = false;
  /// How long the shape has been tuned for, in all runs together.
  double tunedNs = 0;
  /// Between ranks: those that have this shape, in order.
  std::vector<std::uint32_t> ranks;
  /// What the shape was compiled from, so that a build can compile the winner again.
  protocol::ShapeRequest request;
  /// False if all that is known is that the shape was hot: there is no guard, and no variant.
  bool described = true;
  /// What the variants save in one run, if that is known.
  std::optional<double> savingNs;
  History history;
};

/// Zeroes the inputs that are only computed with: they are the application's, and compile to
/// nothing.
inline void forgetData(protocol::ShapeRequest& request) {
  for (std::size_t input = 0; input < request.roles.size(); ++input)
    if (request.roles[input] == protocol::InputRole::Data) request.inputs[input] = 0;
}

std::string hashText(const protocol::RegionDescriptor& region);
/// Equal only for entries with the same key and guard, so that either can run the other's object.
std::string nameOf(const Entry& entry);
/// A guard that checks less may also admit the calls of one that checks more, so it is asked later.
std::ptrdiff_t strictnessOf(const Entry& entry);
/// Leaves what is safe to take from anyone: a schedule is checked before it is compiled.
void dropObject(Entry& entry);

/// Checksummed packets, each with an array of entries.
protocol::Bytes encodeEntries(const std::vector<Entry>& entries);
/// Throws protocol::WireError.
std::vector<Entry> decodeEntries(protocol::Bytes bytes);

/// Pools what two groups of ranks know. Of the same shape, it keeps the faster winner.
void poolEntries(std::vector<Entry>& into, std::vector<Entry> from);

} // namespace loopswap::store
