#include "tools/report/text_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

namespace loopswap::report {
namespace {

std::string threeDigits(double value) {
  const double size = std::abs(value);
  return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

std::string scaled(double value, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  const bool whole = unit == units.begin() && value == std::round(value);
  return (whole ? fmt::format("{:.0f}", value + 0.0) : threeDigits(value)) + *unit;
}

std::size_t widthOf(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

} // namespace

std::string duration(std::optional<double> ns) {
  return ns ? scaled(*ns, {" ns", " us", " ms", " s"}) : "-";
}

std::string quantity(std::optional<double> count) {
  return count ? scaled(*count, {"", "k", "M", "G", "T"}) : "-";
}

std::string ratio(std::optional<double> factor) {
  return factor ? threeDigits(*factor) + "x" : "-";
}

std::string counted(long long count, const std::string& noun) {
  const char* plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string printable(const std::string& text) {
  std::string result;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    const bool endsWideControl = byte >= 0x80 && byte < 0xa0 && result.ends_with('\xc2');
    if (endsWideControl) result.pop_back();
    if (byte == '\n' || byte == '\t')
      result += ' ';
    else
      result += byte < 0x20 || byte == 0x7f || endsWideControl ? '?' : character;
  }
  return result;
}

std::string shellWords(const std::vector<std::string>& words) {
  const auto isPlain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  std::string text;
  for (const std::string& word : words) {
    const char* quote = !word.empty() && std::ranges::all_of(word, isPlain) ? "" : "'";
    text += (text.empty() ? "" : " ") + std::string(quote);
    for (const char letter : word) text += letter == '\'' ? R"('\'')" : std::string(1, letter);
    text += quote;
  }
  return text;
}

std::string emphasized(const std::string& text, Emphasis emphasis, bool color) {
  if (!color || emphasis == Emphasis::None) return text;
  const char* code = emphasis == Emphasis::Strong ? "1" : emphasis == Emphasis::Good ? "1;32" : "2";
  return fmt::format("\x1b[{}m{}\x1b[0m", code, text);
}

void writeTable(std::ostream& out, const std::vector<TextRow>& rows, const std::string& alignment,
                bool color) {
  std::vector<std::size_t> widths(alignment.size());
  for (const TextRow& row : rows)
    for (std::size_t i = 0; i < row.cells.size(); ++i)
      widths[i] = std::max(widths[i], widthOf(printable(row.cells[i])));
  for (const TextRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const std::string cell = printable(row.cells[i]);
      const std::string padding(widths[i] - widthOf(cell), ' ');
      line += "  " + (alignment[i] == '<' ? cell + padding : padding + cell);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    out << emphasized(line, row.emphasis, color) << '\n';
    for (const std::string& note : row.notes) out << "      " << printable(note) << '\n';
  }
}

} // namespace loopswap::report
