// The runtime's parts, each by itself.
#include "runtime/dispatch/shadow_run.h"
#include "runtime/engine/process/process_host.h"
#include "runtime/engine/process/process_info.h"
#include "runtime/guard/check_guard.h"
#include "runtime/jit/worker_client.h"
#include "runtime/support/move_thread.h"
#include "runtime/wire/unpack_bitcode.h"
#include "tests/runtime/scratch_directory.h"
#include "tests/runtime/simulated_process.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

static bool inOpenMp = false;
extern "C" int omp_in_parallel() { return inOpenMp; } // NOLINT(readability-identifier-naming)

namespace loopswap::fixture {
namespace {

using namespace testing;
using namespace protocol;

bool check(const Guard& guard, const std::vector<Word>& frame) {
  return dispatch::checkGuard(guard, frame.data()) && dispatch::checkRows(guard, frame.data());
}

TEST(Guard, AgreesWithComparingEveryPair) {
  std::mt19937 random(2);
  int holds = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Guard guard;
    const std::size_t count = 2 + random() % (trial % 2 ? 6 : 150);
    for (std::size_t i = 0; i < count; ++i) {
      const auto begin = static_cast<std::int64_t>(random() % (count * count));
      guard.ranges.push_back({0,
                              {begin},
                              {begin + std::int64_t(random() % 8) - 1},
                              random() % 3 == 0,
                              std::uint32_t(random() % 3)});
    }
    bool conflict = false;
    for (const ByteRange& a : guard.ranges)
      for (const ByteRange& b : guard.ranges)
        conflict |=
            a.written && a.group != b.group &&
            std::max(a.begin.constant, b.begin.constant) < std::min(a.end.constant, b.end.constant);
    ASSERT_EQ(check(guard, {4096}), !conflict);
    holds += !conflict;
  }
  EXPECT_THAT(holds, AllOf(Gt(300), Lt(1700)));
}

TEST(Guard, TellsBlocksOfOneMatrixApartExactly) {
  constexpr std::int64_t pitch = 16;
  constexpr std::int64_t rows = 3;
  const auto guardFor = [](std::int64_t first, std::int64_t second, bool bothWritten) {
    const auto block = [](std::uint32_t input, std::int64_t width, bool written) {
      return ByteRange{input, {0}, {((rows - 1) * pitch) + width}, written, input};
    };
    return Guard{.ranges = {block(0, first, true), block(1, second, bothWritten)},
                 .columns = {{0, 0, pitch, {0}, {first}}, {1, 1, pitch, {0}, {second}}}};
  };
  for (std::int64_t first = 1; first <= pitch; ++first)
    for (std::int64_t second = 1; second <= pitch; ++second)
      for (std::int64_t distance = -pitch; distance <= pitch; ++distance) {
        bool shared = false;
        for (std::int64_t row = 1 - rows; row < rows; ++row)
          shared |= distance + (row * pitch) < first && distance + (row * pitch) + second > 0;
        const std::vector<Word> frame{4099, static_cast<Word>(4099 + distance)};
        ASSERT_EQ(check(guardFor(first, second, false), frame), !shared)
            << first << " and " << second << " bytes, " << distance << " apart";
        ASSERT_FALSE(check(guardFor(first, second, true), frame));
      }
}

TEST(Guard, FailsOnOverflow) {
  const Guard sum{.nonNegative = {{-1, {{0, 4}}}}};
  EXPECT_TRUE(check(sum, {1}));
  EXPECT_FALSE(check(sum, {0}));
  EXPECT_FALSE(check(sum, {(Word{1} << 62) + 1}));
  const Guard range{.ranges = {{0, {-8}, {8}}}};
  EXPECT_TRUE(check(range, {8}));
  EXPECT_FALSE(check(range, {4}));
  EXPECT_FALSE(check(range, {~Word{3}}));
}

TEST(Guard, InspectsRowPointers) {
  std::vector<Word> table(500);
  for (std::size_t row = 0; row < table.size(); ++row) table[row] = 4096 + row * 7 % 500 * 64;
  const Guard guard{.rows = {{{0, {0}, {4000}}, {0}, {64}, true}}};
  const std::vector frame{reinterpret_cast<Word>(table.data())};
  EXPECT_TRUE(check(guard, frame));
  table[17] += 1;
  EXPECT_FALSE(check(guard, frame));
  table[17] = frame[0];
  EXPECT_FALSE(check(guard, frame));
}

TEST(Verify, ExcusesOnlyTheSignOfANanAndFastModesRounding) {
  const auto same = [](auto a, auto b, bool fast) {
    return dispatch::sameValues(&a, &b, sizeof a, fast);
  };
  EXPECT_TRUE(same(std::nan(""), -std::nan(""), false));
  EXPECT_FALSE(same(0.0, -0.0, false));
  EXPECT_TRUE(same(0.0, -0.0, true));
  EXPECT_FALSE(same(-1, -2, false));
  EXPECT_FALSE(same(1.0, 1 + 1e-12, false));
  EXPECT_TRUE(same(1.0, 1 - 1e-12, true));
  EXPECT_FALSE(same(1.0F, 1.01F, true));
  EXPECT_FALSE(same(1000000, 1000500, true));
  EXPECT_FALSE(same(HUGE_VAL, 1.0, true));
}

TEST(Parallel, UsesThreadsExceptInsideOpenMp) {
  if (engine::allowedProcessors() < 2) GTEST_SKIP() << "needs two processors";
  struct Shared {
    std::array<std::atomic<int>, 2> iterations{}; ///< By the scratch that they were given.
    std::thread::id caller = std::this_thread::get_id();
  };
  const auto body = [](void* closure, std::int64_t first, std::int64_t end, void* scratch) {
    Shared& shared = *static_cast<Shared*>(closure);
    const bool helper = std::this_thread::get_id() != shared.caller;
    shared.iterations.at(*static_cast<std::uint8_t*>(scratch)) += static_cast<int>(end - first);
    if (helper) errno = EDOM;
    for (int waits = 0; waits < 10'000 && !inOpenMp && shared.iterations[1] == 0; ++waits)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  };
  engine::ProcessHost host({});
  host.startThreads(PARALLEL_MODULE, 2);
  std::array scratch{std::byte{0}, std::byte{1}};
  for (const bool inside : {true, false}) {
    inOpenMp = inside;
    Shared shared;
    errno = 0;
    host.runParallel({3, 103, 7, body, &shared, scratch.data(), 1});
    EXPECT_EQ(errno, inside ? 0 : EDOM);
    EXPECT_EQ(shared.iterations[0] + shared.iterations[1], 100);
    EXPECT_EQ(shared.iterations[1] == 0, inside);
  }
}

cpu_set_t ownAffinity() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  return allowed;
}

TEST(MoveOff, ChangesTheProcessorAndKeepsTheAffinity) {
  const cpu_set_t before = ownAffinity();
  if (CPU_COUNT(&before) < 2) GTEST_SKIP() << "needs two processors";
  int moves = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const int processor = sched_getcpu();
    moveOff(processor, pthread_self());
    moves += sched_getcpu() != processor;
  }
  EXPECT_GT(moves, 10) << "the scheduler may move it back, but seldom at once";
  const cpu_set_t after = ownAffinity();
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

TEST(MoveOff, LeavesAPinnedThreadWhereItIs) {
  std::thread([] {
    const int processor = sched_getcpu();
    cpu_set_t pinned{};
    CPU_SET(processor, &pinned);
    ASSERT_EQ(sched_setaffinity(0, sizeof pinned, &pinned), 0);
    moveOff(processor, pthread_self());
    EXPECT_EQ(sched_getcpu(), processor);
    const cpu_set_t after = ownAffinity();
    EXPECT_TRUE(CPU_EQUAL(&pinned, &after));
  }).join();
}

TEST(Wire, CarriesJobsInAnyPieces) {
  const Job job{.id = 7,
                .kind = JobKind::Compile,
                .request = ShapeRequest{{0, 255}, {InputRole::Bound}, {~Word{0}}, {.threads = 3}},
                .schedule = "\xff not UTF-8"};
  Bytes stream;
  std::optional<Bytes> payload;
  for (const std::uint8_t byte : pack(encode(job))) {
    ASSERT_FALSE(payload);
    stream.push_back(byte);
    payload = unpack(stream);
  }
  const Job decoded = decodeJob(payload.value());
  EXPECT_EQ(decoded.schedule, job.schedule);
  EXPECT_EQ(decoded.request->inputs, job.request->inputs);
  EXPECT_EQ(encode(decoded), encode(job));
}

TEST(Wire, RejectsDamage) {
  const Bytes payload = encode(Reply{.description = describe({{}, {{}}, {9, 64, 64}})});
  const Bytes packet = pack(payload);
  for (std::size_t position = 0; position < packet.size(); ++position) {
    Bytes damaged = packet;
    damaged[position] ^= 0x41;
    damaged.resize(damaged.size() + (1 << 16));
    EXPECT_ANY_THROW((void)unpack(damaged).value()) << position;
  }
  for (std::size_t size = 0; size < payload.size(); ++size)
    EXPECT_THROW(decodeReply(std::span(payload).first(size)), WireError);
  EXPECT_THROW(decodeReply(Bytes(1'000'000, 0x91)), WireError); // Arrays within arrays.
}

Reply replyTo(jit::WorkerClient& client, const std::string& schedule,
              JobKind kind = JobKind::Compile) {
  client.submit({.kind = kind, .schedule = schedule}, {.inputs = {1, 0, 0}});
  for (;;) {
    if (const std::vector<Reply> replies = client.collect(); !replies.empty()) return replies[0];
    pollfd interest = client.interest();
    poll(&interest, 1, 10);
  }
}

TEST(Worker, SendsOnlyTheFirstRefusals) {
  jit::WorkerClient client({.spawn = {{FAKE_WORKER}, {"FAKE_REFUSALS=1000"}}});
  const Proposal proposal = replyTo(client, "", JobKind::Propose).proposal.value();
  ASSERT_EQ(proposal.refusals.size(), mostRefusals);
  EXPECT_EQ(proposal.refusals.front().schedule, "left0");
}

TEST(Worker, ThatHangsIsReplaced) {
  jit::WorkerClient client({.spawn = {{FAKE_WORKER}}, .jobLimit = std::chrono::milliseconds(500)});
  EXPECT_THAT(replyTo(client, "hangs").reason.text, HasSubstr("took too long"));
  while (replyTo(client, "Plain").outcome != Outcome::Done) ASSERT_EQ(client.breakdown(), "");
}

TEST(Worker, ThatKeepsDyingIsGivenUp) {
  jit::WorkerClient client({.spawn = {{FAKE_WORKER}}});
  for (int job = 0; job < 8; ++job) EXPECT_EQ(replyTo(client, "killed").outcome, Outcome::Failed);
  EXPECT_EQ(replyTo(client, "Plain").outcome, Outcome::Failed);
  EXPECT_THAT(client.breakdown(), HasSubstr("failed 8 times"));
}

TEST(Worker, IsLimitedForAWholeNode) {
  std::deque<jit::WorkerClient> ranks;
  int admitted = 0;
  for (int rank = 0; rank < 8; ++rank)
    admitted += ranks.emplace_back(jit::WorkerOptions{.nodeLimit = 2}).admits(false);
  EXPECT_LE(admitted, 2);
  EXPECT_TRUE(ranks.back().admits(true));
}

store::Entry entryFor(Word size, std::uint8_t filling = 0) {
  return {.key = {.region = store::hashText(descriptor), .inputs = {N}, .sizes = {size}},
          .sizeNames = {"n"},
          .compiler = "test",
          .winner = {.object = Bytes(20'000, filling)}};
}

TEST(Store, StaysValidWithManyWritersSomeOfThemKilled) {
  const ScratchDirectory directory;
  std::vector<pid_t> writers;
  for (std::uint8_t writer = 0; writer < 32; ++writer) {
    if (writers.emplace_back(fork()) != 0) continue;
    store::Store shared(directory / "store");
    for (Word save = 0; writer % 2 == 0 || save < 12; ++save)
      shared.save(entryFor(save % 4, writer));
    _exit(0);
  }
  for (std::size_t writer = 0; writer < writers.size(); writer += 2) {
    int status = -1;
    waitpid(writers[writer + 1], &status, 0);
    EXPECT_EQ(status, 0);
    kill(writers[writer], SIGKILL);
    waitpid(writers[writer], nullptr, 0);
    const store::Listing listing = store::Store(directory / "store").loadAll();
    EXPECT_THAT(listing.problems, IsEmpty());
    EXPECT_EQ(listing.entries.size(), 4);
  }
}

TEST(Store, KeepsWithinItsCap) {
  const ScratchDirectory directory;
  store::Store small(directory / "store", 110'000);
  for (Word size = 0; size < 20; ++size) small.save(entryFor(size));
  EXPECT_EQ(small.loadAll().entries.size(), 5);
}

TEST(Store, KeepsAFinishedSearchOverAnUnfinishedOne) {
  const ScratchDirectory directory;
  store::Store shared(directory / "store");
  store::Entry finished = entryFor(1);
  finished.settled = true;
  EXPECT_TRUE(shared.save(finished));
  EXPECT_FALSE(shared.save(entryFor(1)));
}

TEST(Store, HintsWhetherThereIsAVariantApartFromWhatItSaves) {
  const ScratchDirectory directory;
  store::Store shared(directory / "store");
  auto hintAfter = [&, size = Word{0}](const std::string& schedule, double savingNs) mutable {
    store::Entry entry = entryFor(++size);
    entry.winner.candidate.schedule = schedule;
    if (schedule == originalSchedule)
      entry.history.challenger = std::exchange(entry.winner, {{schedule}});
    entry.savingNs = savingNs;
    shared.save(entry);
    return shared.hintFor(descriptor);
  };
  EXPECT_EQ(shared.hintFor(descriptor), StoreHint{Stored::Nothing});
  EXPECT_EQ(hintAfter("original", loadingNs - 1), StoreHint{Stored::OnlyOriginals});
  EXPECT_EQ(hintAfter("reverse(i)", -5), (StoreHint{Stored::Variants, 0}));
  EXPECT_EQ(hintAfter("original", loadingNs), (StoreHint{Stored::Variants, loadingNs}));
  EXPECT_EQ(hintAfter("reverse(i)", 7), (StoreHint{Stored::Variants, loadingNs}));
  EXPECT_EQ(hintAfter("reverse(i)", 1e12), (StoreHint{Stored::Variants, longestStoreWaitNs}));
}

TEST(Store, ClearsOnlyItsOwnFiles) {
  const ScratchDirectory directory;
  store::Store shared(directory / "store");
  shared.save(entryFor(1));
  std::ofstream(directory / "store/v1/notes") << "mine";
  EXPECT_EQ(shared.clear(), 1);
  EXPECT_EQ(contentsOf(directory / "store/v1/notes"), "mine");
}

TEST(Store, RefusesAnEntryThatNamesAPath) {
  store::Entry entry = entryFor(1);
  entry.key.region.replace(0, 3, "../");
  EXPECT_THROW(store::decodeEntries(store::encodeEntries({entry})), WireError);
}

TEST(Trace, GrowsWithTheLogarithmOfTheRun) {
  const ScratchDirectory directory;
  trace::Trace trace([] { return 0; }, 0);
  trace.open(directory / "t", {});
  for (int call = 0; call < 1'000'000; ++call) trace.sample({}, {.call = Word(call)});
  trace.flush();
  const nlohmann::json calls = recordsOf(directory / "t", "samples").at(0)["call"];
  EXPECT_LT(calls.size(), 14'000);
  EXPECT_GT(calls.back(), 999'000);
}

TEST(Trace, HasEachRefusalOnceAndABoundedNumberForEachShape) {
  const ScratchDirectory directory;
  trace::Trace trace([] { return 0; }, 0);
  trace.open(directory / "t", {});
  for (int number = 0; number < 1000; ++number)
    trace.refusal({0, 0}, {.schedule = std::to_string(number / 2)});
  trace.refusal({0, 1}, {"0", {6, "it is too hard"}, true});
  trace.flush();
  const auto refusals = recordsOf(directory / "t", "refusal");
  ASSERT_EQ(refusals.size(), 64 + 1);
  EXPECT_EQ(refusals.at(63)["schedule"], "63");
  EXPECT_EQ(refusals.back(), nlohmann::json::parse(R"({"type": "refusal", "t": 0, "region": 0,
    "shape": 1, "schedule": "0", "reason": "it is too hard", "line": 6, "unknown": true})"));
  EXPECT_EQ(recordsOf(directory / "t", "note").size(), 1);
}

TEST(Trace, IsNotSharedBetweenWriters) {
  const ScratchDirectory directory;
  trace::Trace first([] { return 0; }, 0);
  trace::Trace second([] { return 0; }, 0);
  first.open(directory / "t", {});
  second.open(directory / "t", {});
  second.mark("quote \" and \xff");
  second.flush();
  EXPECT_EQ(recordsOf(directory / ("t." + std::to_string(getpid())), "mark").at(0)["name"],
            "quote \" and \uFFFD");
  EXPECT_EQ(trace::expandPath("%r-%p-%%r-%x%", 3, 41), "3-41-%r-%x%");
}

TEST(Config, IgnoresCaseAndSpaces) {
  const engine::Config config = engine::parseConfig({{"LOOPSWAP_MODE", " Frozen\r"},
                                                     {"LOOPSWAP_FP", "FAST"},
                                                     {"LOOPSWAP_THREADS", "Auto "},
                                                     {"LOOPSWAP_BUDGET", "5%"},
                                                     {"LOOPSWAP_STORE", "OFF"}},
                                                    6);
  EXPECT_THAT(config.problems, IsEmpty());
  EXPECT_EQ(config.mode, engine::Mode::Frozen);
  EXPECT_TRUE(config.fastMath);
  EXPECT_EQ(config.threads, 6);
  EXPECT_EQ(config.budgetShare, 0.05);
  EXPECT_TRUE(config.store.empty());
}

TEST(Config, NamesEachBadValueAndTheValidOnes) {
  const engine::Config config = engine::parseConfig({{"LOOPSWAP_MODE", "fast"},
                                                     {"LOOPSWAP_THREADS", "0"},
                                                     {"LOOPSWAP_BUDGET", "nan"},
                                                     {"LOOPSWAP_SCHEDULE", "@/no/such/file"}},
                                                    6);
  EXPECT_THAT(config.problems,
              ElementsAre(HasSubstr("MODE=fast: the valid values are adapt, off, frozen"),
                          HasSubstr("THREADS=0: the valid values are auto and"),
                          HasSubstr("BUDGET=nan"), HasSubstr("/no/such/file")));
  EXPECT_EQ(config.threads, 1);
}

TEST(Pins, ReadTheSameHoweverTheFileWasSaved) {
  const auto pins = engine::parsePins(
      "\xEF\xBB\xBF# mine\r\nany\r\n\r\n[ a::b : 12 ] one # why\r\n two\r\n[operator[]]\r\nthree");
  EXPECT_EQ(engine::findPin(pins, "a::b", 12)->schedule, "one\ntwo");
  EXPECT_EQ(engine::findPin(pins, "a::b", 12)->text(), "\n\n\n              one\n two");
  EXPECT_EQ(engine::findPin(pins, "a::b", 13)->schedule, "any");
  EXPECT_EQ(engine::findPin(pins, "OPERATOR[]", 1)->schedule, "three");
  EXPECT_THROW(engine::parsePins("[kernel"), std::invalid_argument);
  EXPECT_THROW(engine::parsePins("[kernel]"), std::invalid_argument);
}

TEST(Bitcode, ADamagedPackIsAnErrorThatNamesItsKernel) {
  const std::array<std::uint8_t, 16> bytes{0x28, 0xB5, 0x2F, 0xFD, 0x20, 0x40, 0xFF, 0xFF, 0xFF};
  protocol::RegionDescriptor region{};
  region.abiVersion = protocol::packedRegionAbiVersion;
  region.kernel = "sweep";
  for (std::size_t size = 0; size <= bytes.size(); ++size) {
    const protocol::BitcodePack pack{bytes.data(), size, nullptr};
    EXPECT_THAT([&] { unpackBitcode(region, reinterpret_cast<const std::uint8_t*>(&pack)); },
                ThrowsMessage<std::runtime_error>(HasSubstr("a region in sweep is damaged")));
  }
}

} // namespace
} // namespace loopswap::fixture
