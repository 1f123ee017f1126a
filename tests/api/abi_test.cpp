// What programs that are already built rely on. Lines may be added here, and none may change.
#include "loopswap/loopswap.h"
#include "protocol/bitcode_pack.h"
#include "protocol/embedded_region.h"
#include "protocol/region_note.h"

#include <gmock/gmock.h>

#include <sstream>

namespace loopswap {
namespace {

using namespace testing;

std::vector<std::string> wordsFrom(const std::string& command) {
  std::string output;
  FILE* pipe = popen(command.c_str(), "r"); // NOLINT(bugprone-command-processor)
  for (int letter = 0; (letter = fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  pclose(pipe);
  std::istringstream words(output);
  return {std::istream_iterator<std::string>(words), {}};
}

TEST(Abi, ExportsTheseSymbols) {
  std::vector<std::string> expected = {"LOOPSWAP_1", "LOOPSWAP_PRIVATE"};
  for (const std::string name :
       {"compile", "configure", "enter", "find_function", "flush_trace", "freeze", "last_error",
        "leave", "list_regions", "list_variants", "mark_phase", "on_swap", "pause", "pin",
        "release", "resume", "version", "wait_settled"})
    expected.push_back("loopswap_" + name + "@@LOOPSWAP_1");
  EXPECT_THAT(wordsFrom("nm -Dj --defined-only '" RUNTIME
                        "' | grep -v '^loopswap_private_.*@@LOOPSWAP_PRIVATE$'"),
              UnorderedElementsAreArray(expected));
  EXPECT_THAT(wordsFrom("objdump -p '" RUNTIME "' | grep SONAME"),
              ElementsAre("SONAME", "libloopswap.so.1"));
}

TEST(Abi, KeepsItsConstants) {
  EXPECT_THAT(
      (std::vector<int>{LOOPSWAP_OK, LOOPSWAP_BAD_ARGUMENT, LOOPSWAP_WRONG_ORDER, LOOPSWAP_STOPPED,
                        LOOPSWAP_TIMED_OUT, LOOPSWAP_FAILED, LOOPSWAP_COMPILE_ERROR}),
      ElementsAre(0, 1, 2, 3, 4, 5, 6));
  EXPECT_EQ(LOOPSWAP_LANGUAGE_C, 1);
  EXPECT_EQ(LOOPSWAP_LANGUAGE_LLVM, 2);
}

TEST(Abi, KeepsTheConstantsOfRegions) {
  using namespace protocol;
  EXPECT_THAT((std::vector{InputRole::Data, InputRole::Pointer, InputRole::Size, InputRole::Bound}),
              ElementsAre(InputRole{0}, InputRole{1}, InputRole{2}, InputRole{3}));
  EXPECT_EQ(FastMathRequested, 1);
  EXPECT_EQ(ToleratesFlushing, 2);
  EXPECT_EQ(RoundsFreely, 4);
  EXPECT_EQ(OmitsDeadStores, 8);
  EXPECT_EQ(OriginalIsScalar, 16);
  EXPECT_EQ(MaySkipWork, 32);
  EXPECT_EQ(RoundsFreely, 4);
  EXPECT_EQ(runOriginal, 0);
  EXPECT_EQ(runOriginalThenLeave, -1);
  EXPECT_STREQ(regionFunctionName, "loopswap.region");
  EXPECT_STREQ(watchedCellsMetadataName, "loopswap.watched");
  EXPECT_STREQ(tablesMetadataName, "loopswap.tables");
  EXPECT_STREQ(regionNoteOwner, "loopswap");
  EXPECT_EQ(regionNoteType, 1);
}

#define HAS_TYPE(function, ...) static_assert(std::is_same_v<decltype(function), __VA_ARGS__>)
HAS_TYPE(loopswap_last_error, const char*());
HAS_TYPE(loopswap_version, const char*());
HAS_TYPE(loopswap_configure, int(const char*, const char*));
HAS_TYPE(loopswap_pause, int());
HAS_TYPE(loopswap_resume, int());
HAS_TYPE(loopswap_freeze, int());
HAS_TYPE(loopswap_wait_settled, int(double));
HAS_TYPE(loopswap_pin, int(const char*, unsigned, const char*));
HAS_TYPE(loopswap_mark_phase, int(const char*));
HAS_TYPE(loopswap_flush_trace, int());
HAS_TYPE(loopswap_list_regions, int(void (*)(const loopswap_region_info*, void*), void*));
HAS_TYPE(loopswap_list_variants, int(void (*)(const loopswap_variant_info*, void*), void*));
HAS_TYPE(loopswap_on_swap, int(void (*)(const loopswap_swap_info*, void*), void*));
HAS_TYPE(loopswap_compile, int(int, const void*, size_t, const char*, loopswap_module**));
HAS_TYPE(loopswap_find_function, int(loopswap_module*, const char*, const char*, void (**)()));
HAS_TYPE(loopswap_release, int(loopswap_module*));

// NOLINTBEGIN(bugprone-sizeof-expression)
#define FIELD(name, offset, bytes)                                                                 \
  static_assert(offsetof(Struct, name) == (offset) && sizeof(Struct::name) == (bytes))

namespace region {
using Struct = loopswap_region_info;
FIELD(size, 0, 8);
FIELD(kernel, 8, 8);
FIELD(file, 16, 8);
FIELD(line, 24, 4);
FIELD(loop_depth, 28, 4);
} // namespace region

namespace misses {
using Struct = loopswap_misses;
FIELD(level, 0, 8);
FIELD(predicted, 8, 8);
FIELD(measured, 16, 8);
static_assert(sizeof(Struct) == 24, "it comes in arrays, so it cannot grow");
} // namespace misses

namespace variant {
using Struct = loopswap_variant_info;
FIELD(size, 0, 8);
FIELD(kernel, 8, 8);
FIELD(file, 16, 8);
FIELD(line, 24, 4);
FIELD(region, 28, 4);
FIELD(shape, 32, 4);
FIELD(variant, 36, 4);
FIELD(schedule, 40, 8);
FIELD(vector_width, 48, 4);
FIELD(is_winner, 52, 4);
FIELD(calls, 56, 8);
FIELD(predicted_ns, 64, 8);
FIELD(median_ns, 72, 8);
FIELD(miss_source, 80, 8);
FIELD(misses, 88, 8);
FIELD(level_count, 96, 8);
} // namespace variant

namespace swap {
using Struct = loopswap_swap_info;
FIELD(size, 0, 8);
FIELD(kernel, 8, 8);
FIELD(file, 16, 8);
FIELD(line, 24, 4);
FIELD(call, 32, 8);
FIELD(schedule, 40, 8);
} // namespace swap

// By these, any runtime can turn away a region of any version.
namespace slot {
using Struct = protocol::RegionSlot;
FIELD(armed, 0, 4);
FIELD(runtimeState, 8, 8);
FIELD(descriptor, 16, 8);
} // namespace slot

namespace descriptor {
using Struct = protocol::RegionDescriptor;
FIELD(abiVersion, 0, 4);
// The rest is version 1, which every later runtime must go on reading.
FIELD(flags, 4, 4);
FIELD(kernel, 8, 8);
FIELD(file, 16, 8);
FIELD(line, 24, 4);
FIELD(inputCount, 28, 4);
FIELD(outputCount, 32, 4);
FIELD(loopDepth, 36, 4);
FIELD(inputRoles, 40, 8);
FIELD(inputNames, 48, 8);
FIELD(bitcode, 56, 8);
FIELD(bitcodeSize, 64, 8);
FIELD(contentHash, 72, 16);
FIELD(completeFrame, 88, 8);
FIELD(estimateWork, 96, 8);
FIELD(mathFunctions, 104, 8);
FIELD(mathFunctionCount, 112, 8);
static_assert(sizeof(protocol::Probe) == 128, "it is on the application's stack");
} // namespace descriptor

namespace pack {
using Struct = protocol::BitcodePack;
FIELD(bytes, 0, 8);
FIELD(size, 8, 8);
FIELD(runtimeState, 16, 8);
} // namespace pack

namespace function {
using Struct = protocol::MathFunction;
FIELD(name, 0, 8);
FIELD(address, 8, 8);
static_assert(sizeof(Struct) == 16, "it comes in arrays, so it cannot grow");
} // namespace function

namespace note {
using Struct = protocol::RegionNote;
FIELD(line, 0, 4);
FIELD(loopDepth, 4, 4);
static_assert(sizeof(Struct) == 8);
} // namespace note
// NOLINTEND(bugprone-sizeof-expression)

} // namespace
} // namespace loopswap
