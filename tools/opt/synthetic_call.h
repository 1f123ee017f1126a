// The memory of one call of a tree, laid out so that a stray access faults.
#pragma once

#include "passes/tree/tree.h"
#include "protocol/guard.h"

#include <list>

namespace loopswap::opt {

/// How a tree is called.
struct CallSetup {
  bool fastMath = false;
  /// Pointers that lie at a distance from another input; all others are far apart.
  std::vector<protocol::FixedDistance> overlaps;
  /// Inputs whose memory cannot be written.
  std::set<std::uint32_t> readOnly;
  /// Inputs that get at least 64 KiB, whatever the tree does with them. Code that was not made from
  /// the tree may read cells that the tree has no use for.
  std::set<std::uint32_t> padded;
  /// The integers in arrays are from 0 to one less than this.
  std::uint64_t integerLimit = 97;
};

/// Values for `count` inputs that are far apart as addresses, except as `setup` says.
std::vector<std::uint64_t> separateAddresses(std::size_t count, const CallSetup& setup);
/// The same for a tree, with its parameters at their typical values.
std::vector<std::uint64_t> typicalInputs(const Tree& tree, const CallSetup& setup);

/// Accessible bytes at the start or the end of some pages between two inaccessible ones.
class GuardedBytes {
public:
  GuardedBytes(std::size_t bytes, bool atEnd);
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  ~GuardedBytes();

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }
  void forbidWrites() const;

private:
  std::size_t bytes_;
  std::size_t total_;
  char* start_;
  char* data_;
};

/// Each array gets exactly the bytes that the guard names, or 64 KiB if it names none. They hold
/// small integers, or reals from -0.7 to 1.3, the same in every call.
class SyntheticCall {
public:
  SyntheticCall(const Tree& tree, const protocol::Guard& guard, const CallSetup& setup,
                std::vector<std::uint64_t> inputs, bool atEnd);

  /// The first result that differs, or empty. Reals in arrays may differ by `tolerance`.
  [[nodiscard]] std::string differenceFrom(const SyntheticCall& expected, double tolerance) const;

  std::vector<std::uint64_t> frame;
  std::int32_t exit = 0;
  int error = 0;

private:
  struct Data {
    std::uint32_t input;
    Type type;
    const GuardedBytes* mapping;
  };

  [[nodiscard]] std::int64_t valueOf(const protocol::InputSum& sum) const;
  const GuardedBytes& allocate(std::uint32_t input, Type type, std::int64_t bytes);
  void placeMemory(std::uint32_t input, Type type, const protocol::Guard& guard,
                   const CallSetup& setup);
  void placeRows(std::uint32_t input, Type type, const protocol::Guard& guard);

  bool atEnd_;
  std::uint64_t integerLimit_;
  std::list<GuardedBytes> mappings_;
  std::vector<Data> data_;
};

} // namespace loopswap::opt
