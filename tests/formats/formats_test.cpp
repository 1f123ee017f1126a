// Every release must read the files in version-1 whole, so they are never made again or edited.
#include "passes/transform/schedule.h"
#include "runtime/engine/config/pins.h"
#include "runtime/store/store.h"
#include "tests/runtime/scratch_directory.h"
#include "tests/support/workbench.h"
#include "tools/report/read_traces.h"
#include "tools/report/report_json.h"

#include <gmock/gmock.h>

#include <set>

namespace loopswap {
namespace {

namespace fs = std::filesystem;
using namespace testing;
using fixture::contentsOf;
using Json = nlohmann::json;

const fs::path samples = VERSION_ONE;
const std::string matmulWinner =
    "tile(i,432,j); jam(i,4); vectorize(j,4,3); unroll(k,4); pack(b,j)";

/// Fields may be added, but none may be lost or changed.
void expectKept(const Json& written, const Json& now) {
  const Json before = written.flatten();
  const Json after = now.flatten();
  ASSERT_GT(before.size(), 100);
  for (const auto& [path, value] : before.items())
    EXPECT_EQ(after.value(path, Json("lost")), value) << path;
}

/// The keys of stored entries are the names of C++ members, so renaming one would lose its data.
void expectReadWhole(const fs::path& file, const std::vector<store::Entry>& entries) {
  const auto fieldsOf = [](protocol::Bytes packet) {
    return Json::from_msgpack(protocol::unpack(packet).value_or(protocol::Bytes()));
  };
  expectKept(fieldsOf(store::readFile(file)), fieldsOf(store::encodeEntries(entries)));
}

protocol::Bytes raiseVersion(const fs::path& file) {
  constexpr std::size_t versionOffset = 8;
  protocol::Bytes packet = store::readFile(file);
  packet.at(versionOffset) = 2;
  store::replaceFile(file, packet);
  return packet;
}

/// A copy that only the user can write, since objects are loaded from no other.
class StoreOfVersionOne : public Test {
protected:
  StoreOfVersionOne() {
    fs::copy(samples / "store", root, fs::copy_options::recursive);
    fs::permissions(root, fs::perms::owner_all);
    for (const fs::path& path : fs::recursive_directory_iterator(root))
      fs::permissions(path, fs::perms::owner_all);
  }

  const fixture::ScratchDirectory directory;
  const fs::path root = directory / "store";
  const store::Address address{"a387f53b5e803b2276b917f54d9d78c7",
                               "db68b497808200fa2833aca72a2caa5c"};
  const fs::path entryFile = root / "v1" / address.region / address.name;
  const std::string program = "/matmul";
  store::Store opened{root};
};

TEST_F(StoreOfVersionOne, IsReadWhole) {
  const store::Listing listing = opened.loadAll();
  EXPECT_THAT(listing.problems, IsEmpty());
  ASSERT_EQ(listing.entries.size(), 1);
  const store::Entry& entry = listing.entries[0];
  EXPECT_EQ(entry.file, "matmul.c");
  EXPECT_EQ(entry.line, 6);
  EXPECT_THAT(entry.sizeNames, ElementsAre("n", "m", "p"));
  EXPECT_THAT(entry.key.sizes, ElementsAre(400, 410, 420));
  EXPECT_EQ(entry.winner.candidate.schedule, matmulWinner);
  EXPECT_EQ(entry.winnerNs, 3183419);
  EXPECT_THAT(entry.measurements, SizeIs(4));
  EXPECT_EQ(std::ranges::count(entry.request.roles, protocol::InputRole::Pointer), 3);
  expectReadWhole(entryFile, listing.entries);
  EXPECT_EQ(store::nameOf(entry), address.name) << "a new result would not replace the old";
}

TEST_F(StoreOfVersionOne, GivesItsHints) {
  EXPECT_EQ(opened.hintFor({.contentHash = {0xa387f53b5e803b22, 0x76b917f54d9d78c7}}),
            (StoreHint{Stored::Variants, 500'000'000}));
  EXPECT_THAT(opened.usedBy(program), ElementsAre(address));
}

TEST_F(StoreOfVersionOne, KeepsFilesOfANewerVersion) {
  store::Entry better = opened.load(address);
  better.settled = true;
  const fs::path listFile = *fs::directory_iterator(root / "v1/programs");
  const protocol::Bytes newerEntry = raiseVersion(entryFile);
  const protocol::Bytes newerList = raiseVersion(listFile);

  const store::Listing listing = opened.loadAll();
  EXPECT_THAT(listing.entries, IsEmpty());
  EXPECT_THAT(listing.problems,
              ElementsAre(HasSubstr("of version 2, but this loopswap reads up to version 1")));
  EXPECT_THAT(opened.usedBy(program), IsEmpty());
  EXPECT_FALSE(opened.save(better));
  opened.noteUse(program, {address});
  EXPECT_EQ(store::readFile(entryFile), newerEntry);
  EXPECT_EQ(store::readFile(listFile), newerList);
}

TEST_F(StoreOfVersionOne, LeavesTheDirectoryOfANewerVersionAlone) {
  fs::copy(root / "v1", root / "v2", fs::copy_options::recursive);
  store::Store(root, 0).trim();
  EXPECT_FALSE(exists(entryFile));
  EXPECT_EQ(opened.clear(), 0);
  EXPECT_TRUE(exists(root / "v2" / address.region / address.name));
}

TEST(ExportOfVersionOne, IsReadWhole) {
  const fs::path file = samples / "scale.winners";
  const std::vector<store::Entry> entries = store::decodeEntries(store::readFile(file));
  ASSERT_EQ(entries.size(), 1);
  EXPECT_EQ(entries[0].kernel, "scale_columns");
  EXPECT_THAT(entries[0].key.sizes, ElementsAre(300));
  EXPECT_GT(entries[0].originalNs, entries[0].winnerNs);
  expectReadWhole(file, entries);
}

TEST(TraceOfVersionOne, IsReadWhole) {
  const report::TracedRun trace =
      report::readTraces({samples / "matmul.trace"}, report::everySample);
  EXPECT_THAT(trace.warnings, IsEmpty());
  EXPECT_TRUE(trace.processes.at(0).exitedInOrder);
  EXPECT_EQ(trace.regions.at(0).location(), "matmul.c:6");
  const report::TracedShape& shape = trace.regions.at(0).shapes.at(0);
  EXPECT_EQ(shape.label(), "n=400 m=410 p=420");
  EXPECT_EQ(shape.totals.savedNs, 2057668232);
  EXPECT_EQ(shape.variants.at(shape.winner).schedule, matmulWinner);
  EXPECT_EQ(shape.variants.at(shape.winner).medianNs, 3183419);
  std::size_t sampleCount = 0;
  for (const auto& [id, variant] : shape.variants) sampleCount += variant.samples.size();
  EXPECT_EQ(sampleCount, 29);
}

TEST(TraceOfVersionOne, GivesTheJsonReportOfVersionOne) {
  std::ostringstream json;
  report::writeJson(json, report::readTraces({samples / "matmul.trace"}));
  expectKept(Json::parse(contentsOf(samples / "matmul.json")), Json::parse(json.str()));
}

const std::string arrays =
    "inputs 3 array a f64 memory input 0 strides [800, 8] "
    "array b f64 memory input 1 array c f64 memory input 2 array s f64 local ";
const std::map<std::string, std::string> kernels{
    {"nest", "for i in 0 .. 7 { for j in 0 .. 7 { a[i][j] = b[j] } }"},
    {"sums",
     "for i in 0 .. 7 { s[i] = 0.0 for j in 0 .. 7 { s[i] = s[i] + a[i][j] } b[i] = s[i] }"},
    {"pair", "for i in 0 .. 9 { b[i] = 1.0 } for j in 0 .. 9 { c[j] = 2.0 }"},
    {"Sweeps", "for t in 0 .. 1 { for i in 0 .. 5 { b[i] = b[i] * 0.5 } "
               "for j in 0 .. 5 { c[j] = b[j] } }"},
    {"work", "for i in 0 .. 7 { b[0] = 0.0 for j in 1 .. 3 { b[j] = b[j - 1] + a[i][j] } "
             "c[i] = b[3] }"},
    {"columns", "for t in 0 .. 1 { for k in 0 .. 2 { for j in 0 .. 7 { "
                "c[24*t + 8*k + j] = a[j][t] } } }"}};

std::vector<engine::Pin> samplePins() {
  return engine::parsePins(contentsOf(samples / "every-command.schedules"));
}

TEST(SchedulesOfVersionOne, AreReadWhole) {
  const std::vector<engine::Pin> pins = samplePins();
  const auto pinned = [&](const std::string& kernel, std::uint32_t line) {
    return printSchedule(parseSchedule(engine::findPin(pins, kernel, line)->text()));
  };
  ASSERT_EQ(pins.size(), 19);
  EXPECT_EQ(pinned("nest", 4), "peel(i,2); peel(j,-3)");
  EXPECT_EQ(pinned("nest", 9), "vectorize(j,8); stream(a)");
  EXPECT_EQ(pinned("nest", 10), "original");
  EXPECT_EQ(pinned("sweeps", 3), "slice(t,4,i,j)");

  std::set<std::string> commands;
  for (const engine::Pin& pin : pins)
    for (const Command& command : parseSchedule(pin.text())) commands.emplace(kindOf(command).name);
  EXPECT_THAT(commands,
              ElementsAre("distribute", "enclose", "fuse", "inplace", "interchange", "jam", "lift",
                          "pack", "parallel", "peel", "prefetch", "privatize", "reverse", "skew",
                          "slice", "split", "stream", "tile", "unroll", "vectorize"));
}

TEST(SchedulesOfVersionOne, ChangeTheLoopsAndNotTheResults) {
  for (const engine::Pin& pin : samplePins()) {
    if (pin.kernel.empty()) continue;
    SCOPED_TRACE(pin.schedule);
    const test::Workbench bench(arrays + kernels.at(pin.kernel));
    EXPECT_NE(bench.loops(pin.text()), bench.loops("original"));
  }
}

TEST(Schedules, OfANewerVersionAreRefused) {
  for (const char* text :
       {"version 2\n[nest] reverse(i)", "\xEF\xBB\xBF# Mine\r\r Version\t2 # new\r"})
    EXPECT_THAT([&] { engine::parsePins(text); },
                ThrowsMessage<std::invalid_argument>(
                    HasSubstr("of version '2', but this loopswap reads only version 1")));
  EXPECT_EQ(engine::parsePins("# version 2\n[version] reverse(i)").at(0).schedule, "reverse(i)");
  EXPECT_EQ(engine::parsePins("version 1\r\n reverse(i)").at(0).text(), "\n reverse(i)");
}

} // namespace
} // namespace loopswap
