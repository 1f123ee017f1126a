// Snapshots of live and of saved calls.
#include "runtime/snapshot/snapshot.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include <sys/mman.h>

namespace loopswap::dispatch {
namespace {

using protocol::Guard;
using protocol::InputRole;
using protocol::Word;

constexpr std::size_t wordsPerPage = snapshotPageBytes / sizeof(Word);

Word* wordsAt(Word address) { return reinterpret_cast<Word*>(address); }

enum class Source : std::uint8_t { Live, Saved };

/// An application's memory, in which each word starts as its own index.
class Snapshots : public testing::TestWithParam<Source> {
protected:
  Snapshots() { std::iota(memory.begin(), memory.end(), 0); }

  [[nodiscard]] Word addressOf(std::size_t index) const {
    return reinterpret_cast<Word>(&memory.at(index));
  }

  /// All inputs are pointers, but for those that are small.
  const Snapshot& take(const Guard& guard, const std::vector<Word>& inputs) {
    EXPECT_TRUE(checkGuard(guard, inputs.data()) && checkRows(guard, inputs.data()));
    if (GetParam() == Source::Live) return snapshot_.emplace(guard, inputs, 1);
    const std::array extents{Extent{addressOf(0), addressOf(0) + sizeof memory}};
    std::vector<InputRole> roles;
    roles.reserve(inputs.size());
    for (const Word input : inputs)
      roles.push_back(input < 1000 ? InputRole::Size : InputRole::Pointer);
    const std::span bytes(reinterpret_cast<const std::uint8_t*>(memory.data()), sizeof memory);
    return snapshot_.emplace(guard, inputs, 1, SavedMemory{extents, bytes, roles});
  }

  alignas(snapshotPageBytes) std::array<Word, 16 * wordsPerPage> memory{};

private:
  std::optional<Snapshot> snapshot_;
};

INSTANTIATE_TEST_SUITE_P(Of, Snapshots, testing::Values(Source::Live, Source::Saved),
                         [](const auto& info) {
                           return info.param == Source::Live ? "Live" : "Saved";
                         });

TEST_P(Snapshots, CopyArraysAndKeepTheirPlaceInAPage) {
  const Guard guard{.ranges = {{0, {-8}, {0, {{2, 8}}}, true, 0}, {1, {0}, {80}, false, 1}}};
  const Snapshot& snapshot = take(guard, {addressOf(7), addressOf(5000), 600});
  ASSERT_TRUE(snapshot);
  const Word* frame = snapshot.frame();
  EXPECT_EQ(wordsAt(frame[0])[-1], 6U);
  EXPECT_EQ(wordsAt(frame[0])[599], 606U);
  EXPECT_EQ(wordsAt(frame[1])[9], 5009U);
  EXPECT_EQ(frame[2], 600U);
  EXPECT_EQ(frame[3], 0U);
  EXPECT_EQ(frame[1] % snapshotPageBytes, addressOf(5000) % snapshotPageBytes);
  wordsAt(frame[0])[0] = 99;
  EXPECT_EQ(memory[7], 7U);
}

TEST_P(Snapshots, KeepFixedDistancesAndNullPointers) {
  const Guard guard{.distances = {{1, 0, 32000}},
                    .ranges = {{0, {0}, {8}, true}, {1, {0}, {8}}, {2, {0}, {8}, false, 1}}};
  const Snapshot& snapshot = take(guard, {addressOf(1), addressOf(4001), 0});
  ASSERT_TRUE(snapshot);
  EXPECT_NE(snapshot.frame()[0], addressOf(1));
  EXPECT_EQ(wordsAt(snapshot.frame()[0])[4000], 4001U);
  EXPECT_EQ(snapshot.frame()[2], 0U);
  EXPECT_TRUE(checkGuard(guard, snapshot.frame()));
}

TEST_P(Snapshots, PointTablesAtTheCopiesOfTheirRows) {
  const std::array<std::size_t, 3> starts{7003, 1001, 4005};
  for (std::size_t row = 0; row < starts.size(); ++row) memory[row] = addressOf(starts[row]);
  memory[3] = 0;
  const Guard guard{.rows = {{{0, {0}, {32}}, {8}, {40}, true}}};
  const Snapshot& snapshot = take(guard, {addressOf(0)});
  ASSERT_TRUE(snapshot);
  const Word* table = wordsAt(snapshot.frame()[0]);
  for (std::size_t row = 0; row < starts.size(); ++row) {
    EXPECT_EQ(memory[row], addressOf(starts[row]));
    EXPECT_NE(table[row], memory[row]);
    EXPECT_EQ(table[row] % 64, memory[row] % 64);
    EXPECT_EQ(wordsAt(table[row])[1], starts[row] + 1);
    EXPECT_EQ(wordsAt(table[row])[4], starts[row] + 4);
  }
  EXPECT_EQ(table[3], 0U);
}

TEST_P(Snapshots, MoveAPointerOnceThoughTwoTablesHoldIt) {
  for (std::size_t row = 0; row < 3; ++row) memory[row] = addressOf(2000 * (row + 1));
  // One table writes the start of rows 0 and 1, and the other reads far into rows 1 and 2.
  const Guard guard{
      .rows = {{{0, {0}, {16}}, {0}, {16}, true}, {{1, {0}, {16}}, {8000}, {8016}, false}}};
  const Snapshot& snapshot = take(guard, {addressOf(0), addressOf(1)});
  ASSERT_TRUE(snapshot);
  for (std::size_t row = 0; row < 2; ++row) {
    EXPECT_EQ(wordsAt(wordsAt(snapshot.frame()[0])[row])[1], 2000 * (row + 1) + 1);
    EXPECT_EQ(wordsAt(wordsAt(snapshot.frame()[1])[row])[1001], 2000 * (row + 2) + 1001);
  }
}

TEST_P(Snapshots, CopyWhatSubscriptsInMemoryReach) {
  Guard guard{.ranges = {{0, {0}, {32}, false, 0}}};
  guard.inspections = {
      {.steps = {4}, .columns = {{.base = 0, .stride = 8, .bytes = 8, .inLow = 1, .inHigh = 1}}}};
  guard.inspectedRanges = {
      {1, {0, {{protocol::firstFinding, 8}}}, {8, {{protocol::firstFinding + 1, 8}}}, true, 1}};
  const Snapshot& snapshot = take(guard, {addressOf(900), addressOf(3000)});
  ASSERT_TRUE(snapshot);
  EXPECT_NE(snapshot.frame()[1], addressOf(3000));
  EXPECT_EQ(wordsAt(snapshot.frame()[1])[900], 3900U);
  EXPECT_EQ(wordsAt(snapshot.frame()[1])[903], 3903U);
}

TEST_P(Snapshots, KeepTwoVersionsOfWrittenRangesThatOverlap) {
  const Guard guard{.ranges = {{0, {0}, {80}, true},
                               {0, {16}, {32}, true},
                               {0, {40}, {120}, true},
                               {0, {160}, {168}, true}}};
  const Snapshot& snapshot = take(guard, {addressOf(100)});
  ASSERT_TRUE(snapshot);
  Word* array = wordsAt(snapshot.frame()[0]);
  const auto fill = [&](Word first) {
    std::iota(array, array + 15, first);
    array[20] = first + 20;
  };
  const auto holds = [&](Word first) {
    for (std::size_t index = 0; index < 15; ++index)
      if (array[index] != first + index) return false;
    return array[20] == first + 20;
  };
  snapshot.save(0);
  fill(500);
  snapshot.save(1);
  fill(900);
  snapshot.restore(0);
  EXPECT_TRUE(holds(100));
  snapshot.restore(1);
  EXPECT_TRUE(holds(500));
}

TEST(LiveSnapshot, LeavesWhatIsOnlyReadThroughRowsOrHasNoRange) {
  const std::array<Word, 2> row{1, 2};
  const auto table = reinterpret_cast<Word>(row.data());
  const std::array inputs{reinterpret_cast<Word>(&table), table};
  const Snapshot snapshot({.rows = {{{0, {0}, {8}}, {0}, {16}, false}}}, inputs, 0);
  ASSERT_TRUE(snapshot);
  EXPECT_TRUE(snapshot.stretches().empty());
  EXPECT_TRUE(std::ranges::equal(std::span(snapshot.frame(), 2), inputs));
}

/// Two pages that are close to each other, and one that is far away.
class SavedSnapshot : public testing::Test {
protected:
  static constexpr Word low = 0x5555'0012'3000;
  static constexpr Word high = 0x7777'0045'6000;

  Snapshot take(const Guard& guard, const std::array<Word, 2>& inputs) {
    return {guard, inputs, 0, {extents_, bytes_, roles_}};
  }

private:
  std::array<Extent, 3> extents_{
      {{low, low + 4096}, {low + 8192, low + 12288}, {high, high + 4096}}};
  std::vector<std::uint8_t> bytes_ = std::vector<std::uint8_t>(3 * 4096, 7);
  std::array<InputRole, 2> roles_{InputRole::Pointer, InputRole::Pointer};
};

TEST_F(SavedSnapshot, KeepsCacheSetsAndNearDistancesAndFaultsBetweenPages) {
  const Snapshot snapshot = take({}, {low - 64, high + 8});
  ASSERT_TRUE(snapshot);
  const Word start = snapshot.frame()[0] + 64;
  EXPECT_EQ(start % hugePageBytes, low % hugePageBytes);
  EXPECT_EQ(snapshot.frame()[1] % hugePageBytes, (high + 8) % hugePageBytes);
  const auto byteAt = [](Word address) { return *reinterpret_cast<const char*>(address); };
  EXPECT_EQ(byteAt(start), 7);
  EXPECT_EQ(byteAt(start + 8192), 7);
  EXPECT_EQ(byteAt(snapshot.frame()[1]), 7);
  for (const Word outside : {start - 1, start + 4096, start + 12288})
    EXPECT_DEATH(*reinterpret_cast<volatile char*>(outside) = 1, "");
}

TEST_F(SavedSnapshot, RefusesAnArrayThatWasNotSavedOrIsFarFromItsPointer) {
  const auto failureWith = [&](std::int64_t begin) {
    return take({.ranges = {{0, {begin}, {begin + 8}}}}, {low, high}).failure();
  };
  EXPECT_EQ(failureWith(8192), Snapshot::Failure::None);
  EXPECT_EQ(failureWith(4096), Snapshot::Failure::Unmovable);
  EXPECT_EQ(failureWith(high - low), Snapshot::Failure::Unmovable);
}

TEST(Snapshot, GivesUpOnARangeThatIsMostlyUnreadable) {
  constexpr std::size_t bytes = std::size_t{65} << 20;
  void* hole = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(hole, MAP_FAILED);
  std::vector<std::byte> copy(bytes);
  const auto start = reinterpret_cast<std::uint64_t>(hole);
  EXPECT_TRUE(readWherePossible(copy.data(), {start, start + (bytes / 64)}));
  EXPECT_FALSE(readWherePossible(copy.data(), {start, start + bytes}));
  munmap(hole, bytes);
}

} // namespace
} // namespace loopswap::dispatch
