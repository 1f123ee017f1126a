#include "tools/opt/synthetic_call.h"

#include "passes/tree/walk.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

namespace loopswap::opt {
namespace {

constexpr Span unknownExtent{-(32 << 10), (32 << 10) - 1};
/// In bytes, of a table that is not inspected and of each of its rows.
constexpr Span unknownRows{-128, 895};
constexpr std::size_t outputWords = 16;

void fill(const GuardedBytes& mapping, Type type, std::uint32_t seed, std::uint64_t integerLimit) {
  std::minstd_rand random(seed + 1);
  const auto bytes = static_cast<std::size_t>(bytesOf(type));
  for (std::size_t at = 0; at + bytes <= mapping.size(); at += bytes) {
    const std::uint64_t number = random() >> 4;
    const double real = (static_cast<double>(number % 2001) - 700) / 999;
    std::uint64_t bits = number % (type == Type::I1 ? 2 : integerLimit);
    if (type == Type::F64) bits = std::bit_cast<std::uint64_t>(real);
    if (type == Type::F32) bits = std::bit_cast<std::uint32_t>(static_cast<float>(real));
    std::memcpy(mapping.data() + at, &bits, bytes);
  }
}

template <typename Real> double realAt(const char* address) {
  Real value = 0;
  std::memcpy(&value, address, sizeof value);
  return value;
}

bool agree(const char* a, const char* b, Type type, double tolerance) {
  if (std::memcmp(a, b, static_cast<std::size_t>(bytesOf(type))) == 0) return true;
  if (!isFloat(type)) return false;
  const auto read = type == Type::F64 ? realAt<double> : realAt<float>;
  return (std::isnan(read(a)) && std::isnan(read(b))) || std::abs(read(a) - read(b)) < tolerance;
}

} // namespace

std::vector<std::uint64_t> separateAddresses(std::size_t count, const CallSetup& setup) {
  constexpr unsigned distanceBits = 36;
  std::vector<std::uint64_t> inputs(count);
  for (std::size_t input = 0; input < count; ++input) inputs[input] = (input + 1) << distanceBits;
  for (const protocol::FixedDistance& overlap : setup.overlaps)
    inputs[overlap.pointer] = inputs[overlap.origin] + overlap.bytes;
  return inputs;
}

std::vector<std::uint64_t> typicalInputs(const Tree& tree, const CallSetup& setup) {
  std::vector<std::uint64_t> inputs = separateAddresses(tree.inputCount, setup);
  for (const Parameter& parameter : tree.parameters)
    if (parameter.input < inputs.size())
      inputs[parameter.input] = static_cast<std::uint64_t>(parameter.typicalValue);
  return inputs;
}

GuardedBytes::GuardedBytes(std::size_t bytes, bool atEnd) : bytes_(bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t inner = (bytes + page - 1) / page * page;
  total_ = inner + (2 * page);
  start_ = static_cast<char*>(mmap(nullptr, total_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (start_ == MAP_FAILED || mprotect(start_ + page, inner, PROT_READ | PROT_WRITE) != 0)
    throw std::runtime_error(fmt::format("there is no memory for an array of {} bytes", bytes));
  data_ = start_ + page + (atEnd ? inner - bytes : 0);
}

GuardedBytes::~GuardedBytes() { munmap(start_, total_); }

void GuardedBytes::forbidWrites() const {
  const auto page = static_cast<std::size_t>(getpagesize());
  mprotect(start_ + page, total_ - (2 * page), PROT_READ);
}

SyntheticCall::SyntheticCall(const Tree& tree, const protocol::Guard& guard, const CallSetup& setup,
                             std::vector<std::uint64_t> inputs, bool atEnd)
    : frame(std::move(inputs)), atEnd_(atEnd), integerLimit_(setup.integerLimit) {
  std::set<std::uint32_t> placed;
  const auto originOf = [&](std::uint32_t input) {
    for (const protocol::FixedDistance& overlap : setup.overlaps)
      if (overlap.pointer == input) input = overlap.origin;
    return input;
  };
  rewriteAccesses(tree.body, [&](const Access& access) {
    const Array& array = tree.array(access.array);
    const std::uint32_t input = originOf(array.input);
    if (array.storage == Storage::Memory && placed.insert(input).second)
      placeMemory(input, access.type, guard, setup);
    if (array.storage == Storage::Rows && placed.insert(input).second)
      placeRows(input, access.type, guard);
    return access;
  });
  for (const std::uint32_t input : setup.padded)
    if (placed.insert(originOf(input)).second)
      placeMemory(originOf(input), Type::F64, guard, setup);
  for (const Data& data : data_)
    if (setup.readOnly.contains(data.input)) data.mapping->forbidWrites();
  frame.resize(frame.size() + outputWords);
}

std::int64_t SyntheticCall::valueOf(const protocol::InputSum& sum) const {
  std::int64_t value = sum.constant;
  for (const protocol::InputTerm& term : sum.terms)
    value += term.factor * static_cast<std::int64_t>(frame[term.input]);
  return value;
}

const GuardedBytes& SyntheticCall::allocate(std::uint32_t input, Type type, std::int64_t bytes) {
  const GuardedBytes& mapping = mappings_.emplace_back(bytes, atEnd_);
  fill(mapping, type, input, integerLimit_);
  data_.push_back({input, type, &mapping});
  return mapping;
}

void SyntheticCall::placeMemory(std::uint32_t input, Type type, const protocol::Guard& guard,
                                const CallSetup& setup) {
  std::map<std::uint32_t, std::int64_t> distances{{input, 0}};
  for (const protocol::FixedDistance& overlap : setup.overlaps)
    if (overlap.origin == input) distances[overlap.pointer] = overlap.bytes;
  Span hull;
  const auto include = [&](Span own, std::int64_t distance) {
    if (own.count() == 0) return;
    own = {own.first + distance, own.last + distance};
    hull = hull.count() == 0 ? own
                             : Span{std::min(hull.first, own.first), std::max(hull.last, own.last)};
  };
  for (const auto& [member, distance] : distances) {
    if (setup.padded.contains(member) ||
        std::ranges::count(guard.ranges, member, &protocol::ByteRange::base) == 0)
      include(unknownExtent, distance);
    for (const protocol::ByteRange& range : guard.ranges)
      if (range.base == member) include({valueOf(range.begin), valueOf(range.end) - 1}, distance);
  }
  const auto start = std::bit_cast<std::uint64_t>(allocate(input, type, hull.count()).data());
  for (const auto& [member, distance] : distances) frame[member] = start - hull.first + distance;
}

// The rows lie in reverse order, so that code that takes them for one matrix goes wrong.
void SyntheticCall::placeRows(std::uint32_t input, Type type, const protocol::Guard& guard) {
  Span table = unknownRows;
  Span row = unknownRows;
  for (const protocol::RowRanges& rows : guard.rows) {
    if (rows.table.base != input) continue;
    table = {valueOf(rows.table.begin), valueOf(rows.table.end) - 1};
    row = {valueOf(rows.rowBegin), valueOf(rows.rowEnd) - 1};
  }
  const std::int64_t count = table.count() / bytesOf(Type::I64);
  const auto cells =
      std::bit_cast<std::uint64_t>(allocate(input, type, count * row.count()).data());
  char* pointers = mappings_.emplace_back(table.count(), atEnd_).data();
  for (std::int64_t r = 0; r < count; ++r) {
    const std::uint64_t pointer = cells + ((count - 1 - r) * row.count()) - row.first;
    std::memcpy(pointers + (r * sizeof pointer), &pointer, sizeof pointer);
  }
  frame[input] = std::bit_cast<std::uint64_t>(pointers) - table.first;
}

std::string SyntheticCall::differenceFrom(const SyntheticCall& expected, double tolerance) const {
  if (exit != expected.exit) return fmt::format("exit {}, not {}", exit, expected.exit);
  if (error != expected.error) return fmt::format("errno {}, not {}", error, expected.error);
  if (!std::equal(frame.end() - outputWords, frame.end(), expected.frame.end() - outputWords))
    return "an output differs";
  for (std::size_t i = 0; i < data_.size(); ++i) {
    const auto& [input, type, own] = data_[i];
    const char* wanted = expected.data_[i].mapping->data();
    if (std::memcmp(own->data(), wanted, own->size()) == 0) continue;
    const auto bytes = static_cast<std::size_t>(bytesOf(type));
    for (std::size_t at = 0; at < own->size(); at += bytes)
      if (at + bytes > own->size() || !agree(own->data() + at, wanted + at, type, tolerance))
        return fmt::format("byte {} of input {} differs", at, input);
  }
  return "";
}

} // namespace loopswap::opt
