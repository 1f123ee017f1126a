// The memory of one call of a tree, laid out so that a stray access faults.
#pragma once

#include "passes/tree/tree.h"
#include "protocol/guard.h"

#include <list>

namespace loopswap::test {

/// How a tree is called.
struct Setup {
  bool fastMath = false;
  /// Pointers that lie at a distance from another input; all others are far apart.
  std::vector<protocol::FixedDistance> overlaps;
  /// Inputs whose memory cannot be written.
  std::set<std::uint32_t> readOnly;
};

/// Accessible bytes at the start or the end of some pages between two inaccessible ones.
class Mapping {
public:
  Mapping(std::size_t bytes, bool atEnd);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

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
/// integers from 0 to 96 and reals from -0.7 to 1.3, the same in every call.
class Call {
public:
  Call(const Tree& tree, const protocol::Guard& guard, const Setup& setup,
       std::vector<std::uint64_t> inputs, bool atEnd);

  /// The first result that differs, or empty. Reals in arrays may differ by `tolerance`.
  [[nodiscard]] std::string differenceFrom(const Call& expected, double tolerance) const;

  std::vector<std::uint64_t> frame;
  std::int32_t exit = 0;
  int error = 0;

private:
  struct Data {
    std::uint32_t input;
    Type type;
    const Mapping* mapping;
  };

  [[nodiscard]] std::int64_t valueOf(const protocol::InputSum& sum) const;
  const Mapping& allocate(std::uint32_t input, Type type, std::int64_t bytes);
  void placeMemory(std::uint32_t input, Type type, const protocol::Guard& guard,
                   const Setup& setup);
  void placeRows(std::uint32_t input, Type type, const protocol::Guard& guard);

  bool atEnd_;
  std::list<Mapping> mappings_;
  std::vector<Data> data_;
};

} // namespace loopswap::test
