#include "tools/report/csv.h"

#include <fmt/format.h>

#include <iomanip>
#include <utility>

namespace loopswap::report {

CsvWriter& CsvWriter::text(const std::string& value) {
  const std::size_t first = value.find_first_not_of(" \t\r\n");
  const bool formula = first != std::string::npos && value.find_first_of("=+-@") == first;
  const std::string cell = formula ? "'" + value : value;
  // Some spreadsheets split at semicolons or tabs.
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos)
    nextCell() << cell;
  else
    nextCell() << std::quoted(cell, '"', '"');
  return *this;
}

CsvWriter& CsvWriter::number(std::optional<double> value) {
  nextCell() << (value ? fmt::format("{}", *value) : "");
  return *this;
}

void CsvWriter::endRow() {
  out_ << "\r\n";
  inRow_ = false;
}

std::ostream& CsvWriter::nextCell() { return std::exchange(inRow_, true) ? out_ << ',' : out_; }

} // namespace loopswap::report
