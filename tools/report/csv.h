#pragma once

#include <optional>
#include <ostream>
#include <string>

namespace loopswap::report {

/// Writes RFC 4180 rows.
class CsvWriter {
public:
  explicit CsvWriter(std::ostream& out) : out_(out) {}

  /// Text that a spreadsheet would run as a formula gets an apostrophe before it.
  CsvWriter& text(const std::string& value);
  /// Nothing gives an empty cell.
  CsvWriter& number(std::optional<double> value);
  void endRow();

private:
  std::ostream& nextCell();

  std::ostream& out_;
  bool inRow_ = false;
};

} // namespace loopswap::report
