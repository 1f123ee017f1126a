#include "passes/cost/estimate_time.h"
#include "passes/lower/host_target.h"
#include "passes/lower/lower.h"
#include "passes/tree/error.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace loopswap::cost {
namespace {

using testing::FieldsAre;
using testing::StartsWith;

std::vector<double> valuesOf(MachineProfile profile) {
  std::vector<double> values;
  for (const ProfileEntry& entry : entriesOf(profile)) values.push_back(*entry.value);
  return values;
}

/// A whole profile, in which the entry at index k has the value (k + 1) / 1000.
std::string numberedProfile() {
  MachineProfile profile;
  std::string text;
  for (int number = 1; const ProfileEntry& entry : entriesOf(profile))
    text += fmt::format("{}\n\"{}\": {}e-3", text.empty() ? "{" : ",", entry.name, number++);
  return text + "\n}";
}

std::string complaintAbout(const std::string& text) {
  try {
    parseProfile(text);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::BadInput);
    return error.what();
  }
  return "accepted";
}

TEST(Profile, HasOneEntryForEachNumber) {
  const std::vector<double> values = valuesOf(parseProfile(numberedProfile()));
  for (std::size_t index = 0; index < values.size(); ++index)
    EXPECT_DOUBLE_EQ(values[index], static_cast<double>(index + 1) / 1000);
  const auto unusedLatencies =
      std::ranges::count(allOperations(), false, &OperationInfo::hasLatency);
  EXPECT_EQ(values.size() + unusedLatencies, sizeof(MachineProfile) / sizeof(double));
}

TEST(Profile, ReadsNestedGroupsIntoTheirFields) {
  std::string text = numberedProfile();
  for (const char* name : {"\"miss_cycles.last_level.scattered", "\"operations.fma.instructions",
                           "\"operations.fma.latency"}) {
    const std::size_t start = text.find(name);
    text.erase(start, text.find('\n', start) - start);
  }
  text.insert(1, R"("miss_cycles": {"last_level": {"scattered": 18}},
                    "operations": {"fma": {"latency": 4.5, "instructions": 2}},)");
  const MachineProfile profile = parseProfile(text);
  EXPECT_EQ(profile.missCycles.lastLevel.scattered, 18);
  EXPECT_THAT(profile.operations[OperationKind::Fma], FieldsAre(2, 4.5));
  EXPECT_EQ(profile.cyclesPerNs, 0.001);
}

TEST(Profile, ReadsAFileAsEditorsSaveIt) {
  std::string saved = "\xEF\xBB\xBF\r\n/* Measured in M\xC3\xBCnchen. */\r\n";
  for (const char c : typicalCoreText()) saved += c == '\n' ? " \t\r\n\r\n" : std::string(1, c);
  saved += "// No line break follows.";
  EXPECT_EQ(valuesOf(parseProfile(saved)), valuesOf(parseProfile(typicalCoreText())));
}

TEST(Profile, NamesTheEntryAndTheLineOfAMistake) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"{\n\n\"loops\": {\n\"entry\": 3}}",
       "line 4: 'loops.entry' is not part of a machine profile"},
      {"\xEF\xBB\xBF// A\r\n{\r\n\"cycles_per_ns\": 0\r\n}",
       "line 3: 'cycles_per_ns' must be more than 0, not 0"},
      {"{\"loops\": {\n\"entry_cycles\": -1\n}}",
       "line 2: 'loops.entry_cycles' must be 0 or more, not -1"},
      {R"({"unhidden": {"chain": 1.5}})", "line 1: 'unhidden.chain' must be from 0 to 1, not 1.5"},
      {"{\"cycles_per_ns\": 3,\n\"cycles_per_ns\": 4}", "line 2: 'cycles_per_ns' is given twice"},
      {R"({"cycles_per_ns": "3"})", "line 1: 'cycles_per_ns' must be a number"},
      {R"({"cycles_per_ns": [3]})", "line 1: 'cycles_per_ns' must be a number"},
      {R"({"cycles_per_ns": {}})", "line 1: 'cycles_per_ns' must be a number"},
      {R"({"loops": 3})", "line 1: 'loops' must be a group of entries in braces"},
      {R"({"operations": {"guard": {"latency": 1}}})",
       "line 1: 'operations.guard.latency' is not part of a machine profile"},
      {"\n3", "line 2: a machine profile must start with '{'"},
      {R"({"cycles_per_ns": 3})", "'per_cycle.arithmetic' is missing"},
  };
  for (const auto& [text, complaint] : mistakes) EXPECT_EQ(complaintAbout(text), complaint);
}

TEST(Profile, NamesTheLineOfASyntaxError) {
  EXPECT_THAT(complaintAbout("{\"cycles_per_ns\": 3\n\"loops\": {}}"),
              StartsWith("line 2: after 'cycles_per_ns': unexpected string literal"));
  EXPECT_THAT(complaintAbout("{\"cycles_per_ns\": 3,\n}"),
              StartsWith("line 2: after 'cycles_per_ns': unexpected '}'"));
  EXPECT_THAT(complaintAbout("{\n\"cycles_per_ns\": 1e999}"),
              StartsWith("line 2: after 'cycles_per_ns': number overflow"));
  EXPECT_THAT(complaintAbout(""), StartsWith("line 1: unexpected end of input"));
}

TEST(Profile, TakesItsShareOfLatenciesAndOfTheDividersThroughput) {
  MachineProfile profile{
      .schedulingModelShare = {.adder = 0.75, .multiplier = 0.5, .divider = 0.25}};
  profile.operations[OperationKind::FloatAdd] = {1, 2};
  profile.operations[OperationKind::Fma] = {1, 4};
  profile.operations[OperationKind::DivideF32x256] = {6, 9};
  const std::vector<InstructionTiming> timings{{Op::FAdd, Type::F64, 16, 6, 0.5},
                                               {Op::Fma, Type::F64, 16, 7, 0.5},
                                               {Op::FDiv, Type::F32, 32, 21, 14},
                                               {Op::Sqrt, Type::F64, 64, 32, 24}};
  MachineProfile expected = profile;
  expected.operations[OperationKind::FloatAdd] = {1, 5};
  expected.operations[OperationKind::Fma] = {1, 5.5};
  expected.operations[OperationKind::DivideF32x256] = {8, 12};
  expected.operations[OperationKind::SqrtF64x512] = {6, 8};
  EXPECT_EQ(valuesOf(withTimings(profile, timings)), valuesOf(expected));
}

TEST(Profile, OfAMachineIsTheTypicalCoresWhateverItsTimings) {
  const MachineProfile expected = parseProfile(typicalCoreText());
  EXPECT_EQ(valuesOf(Machine{}.profile), valuesOf(expected));
  const Target target{.timings = {{Op::FAdd, Type::F64, 16, 6, 0.5},
                                  {Op::Fma, Type::F64, 16, 7, 0.5},
                                  {Op::FDiv, Type::F32, 32, 21, 14}}};
  EXPECT_EQ(valuesOf(Machine{target}.profile), valuesOf(expected));
}

PerOperation<MachineProfile::OperationWeights>
weightsFrom(const std::vector<InstructionTiming>& timings) {
  return withTimings({.schedulingModelShare = {1, 1, 1}}, timings).operations;
}

#ifdef __x86_64__
// The expected figures are those that llvm-mca prints for these instructions.
TEST(Profile, HasTheTimingsOfLlvmsSchedulingModels) {
  using enum OperationKind;
  const auto zen3 = weightsFrom(instructionTimingsOf("znver3"));
  EXPECT_EQ(zen3[FloatAdd].latency, 3);
  EXPECT_EQ(zen3[Fma].latency, 4);
  EXPECT_THAT(zen3[DivideF64x256], FieldsAre(5, 13));
  EXPECT_THAT(zen3[SqrtF32x128], FieldsAre(5, 15));

  const auto iceLake = weightsFrom(instructionTimingsOf("icelake-server"));
  EXPECT_EQ(iceLake[FloatAdd].latency, 4);
  EXPECT_THAT(iceLake[DivideF64x128], FieldsAre(4, 14));
  EXPECT_THAT(iceLake[DivideF64x256], FieldsAre(8, 14));
  EXPECT_THAT(iceLake[DivideF64x512], FieldsAre(16, 23));
}

TEST(Profile, TimesEveryInstructionThatACpuHas) {
  // Three pipelined operations, and four that use the divider at each of two or three widths.
  EXPECT_EQ(instructionTimingsOf("haswell").size(), 3 + (4 * 2));
  EXPECT_EQ(instructionTimingsOf("znver4").size(), 3 + (4 * 3));
}

TEST(Profile, IgnoresSchedulingModelsThatAreWrong) {
  for (const char* cpu : {"sapphirerapids", "alderlake", "x86-64-v3", "generic"})
    EXPECT_THAT(instructionTimingsOf(cpu), testing::IsEmpty()) << cpu;
}
#endif

TEST(Profile, CanTakeTheTimingsOfThisMachinesCpu) {
  EXPECT_EQ(valuesOf({.operations = weightsFrom(hostTarget().timings)}),
            valuesOf({.operations = weightsFrom(instructionTimingsOf(hostTarget().cpu))}));
}

} // namespace
} // namespace loopswap::cost
