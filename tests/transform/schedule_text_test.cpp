// The text of schedules. What each command does is tested in tests/lit/transform.
#include "passes/transform/schedule.h"
#include "passes/tree/error.h"

#include <gtest/gtest.h>

namespace loopswap::test {
namespace {

std::string parsed(const std::string& text) {
  try {
    return printSchedule(parseSchedule(text));
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::BadInput);
    return error.what();
  }
}

TEST(ScheduleText, ReadsWhatItPrints) {
  for (const char* text : {"original", "peel(i,-2)", "skew(j,2*i-k+1); vectorize(j.e2,4,2,masked)"})
    EXPECT_EQ(parsed(text), text);
}

TEST(ScheduleText, PrintsItsOwnWordsInLowerCase) {
  EXPECT_EQ(printSchedule(parseSchedule("Vectorize(J, 4, Masked)")), "vectorize(J,4,masked)");
}

TEST(ScheduleText, TakesFilesAsEditorsSaveThem) {
  for (const char* text : {"tile(i,8);reverse(j)", "tile(i, 8)\r\nreverse(j)\r\n",
                           "tile(i,8)\rreverse(j)", "\xEF\xBB\xBFtile(i,8)\nreverse(j)",
                           "# blocks; (\n\n\ttile ( i , 8 ) ; # rows\nreverse(j);;",
                           "TILE(i,8); Reverse(j)", "original; tile(i, 2 + 6); reverse(j)"})
    EXPECT_EQ(parsed(text), "tile(i,8); reverse(j)") << text;
}

TEST(ScheduleText, SaysWhereItGoesWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "line 1, column 1: expected a command, or 'original'"},
      {"# nothing\n", "line 2, column 1: expected a command, or 'original'"},
      {"tile i", "line 1, column 6: expected '('"},
      {"reverse(i)\r\ntile(i 8)", "line 2, column 8: expected ',' or ')'"},
      {"reverse(i)\rtile(i,)", "line 2, column 8: expected a name or a number"},
      {"reverse(i) reverse(j)", "line 1, column 12: expected ';' or a new line"},
      {"tile(i,4294967296)", "line 1, column 8: expected a number below 2147483648"}};
  for (const auto& [text, message] : cases) EXPECT_EQ(parsed(text), "schedule " + message);
}

} // namespace
} // namespace loopswap::test
