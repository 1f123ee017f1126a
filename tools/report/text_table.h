// Figures and tables for a terminal.
#pragma once

#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace loopswap::report {

/// Each has three significant digits, and is "-" for nothing: "4.10 ms", "8.70M", "14.6x".
std::string duration(std::optional<double> ns);
std::string quantity(std::optional<double> count);
std::string ratio(std::optional<double> factor);

/// "1 call", "2 calls".
std::string counted(long long count, const std::string& noun);

/// With control characters replaced, so that a name cannot drive the terminal.
std::string printable(const std::string& text);

/// A command as it would be typed, with quotes where a shell needs them.
std::string shellWords(const std::vector<std::string>& words);

enum class Emphasis { None, Strong, Good, Faint };
std::string emphasized(const std::string& text, Emphasis emphasis, bool color);

struct TextRow {
  std::vector<std::string> cells;
  Emphasis emphasis = Emphasis::None;
  /// Lines below the row, which do not count for the widths of the columns.
  std::vector<std::string> notes;
};

/// `alignment` has '<' or '>' for each column.
void writeTable(std::ostream& out, const std::vector<TextRow>& rows, const std::string& alignment,
                bool color);

} // namespace loopswap::report
