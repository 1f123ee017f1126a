// The pairs of a cutoff test, cut into strips of rows and windows of columns. The pairs of one row
// in one window are the bits of a word.
#pragma once

#include "passes/transform/body_builder.h"
#include "passes/transform/cutoff_test.h"
#include "passes/transform/overlap_test.h"

namespace loopswap {

inline constexpr std::int64_t windowColumns = 64;
/// No fewer than the most lanes.
inline constexpr std::int64_t stripRows = 64;

class PairStrips {
public:
  PairStrips(const CutoffTest& test, BodyBuilder& builder);

  /// The loop over the strips. All other bounds and code of this class are for its body.
  NodePtr forEachStrip(Body body);

  [[nodiscard]] const std::string& window() const { return window_; }
  [[nodiscard]] const Affine& firstRow() const { return firstRow_; }
  [[nodiscard]] const Affine& firstColumn() const { return firstColumn_; }

  /// Bounds: of the strip's rows, of groups of so many of them, of the columns that any of them has
  /// in the window, of the windows that any of them reaches, and of those that one row reaches.
  [[nodiscard]] const Constraints& rows() const { return rows_; }
  [[nodiscard]] Constraints groups(const std::string& group, std::int64_t size) const;
  [[nodiscard]] Constraints columnsOfWindow() const;
  [[nodiscard]] Constraints windows() const;
  [[nodiscard]] Constraints windowsOfRow() const;

  /// Sets the bits of the pairs in the domain, as far as that is the same for all rows.
  [[nodiscard]] Body sharedDomain(const Access& bits) const;
  /// Goes on from there for one row, in a loop of its own over the rows.
  Body domainOfRow(const Access& bits, const Access& shared);
  /// Does both, in the place of the loop over the columns.
  [[nodiscard]] Body domainInPlace(const Access& bits) const;

  /// Adds the code that computes the first and last row and column of the strip.
  std::vector<CounterRange> ranges(Body& body);

private:
  /// The least or greatest value that a row's own variable has in the strip.
  struct Extreme {
    std::string variable;
    bool isGreatest = false;
    std::string name;
  };

  [[nodiscard]] bool isOwnToRow(const Affine& constraint) const;
  Constraints columnBounds(std::int64_t sign);
  Body onPath(Body body);
  Body withExtremes(Body body);
  [[nodiscard]] Body restrict(const Access& bits, bool byThoseOfRow) const;
  Expr boundOf(const Constraints& all, const std::string& counter, std::int64_t sign, Body& body);

  const CutoffTest& test_;
  BodyBuilder& builder_;
  std::string row_;
  std::string column_;
  std::string strip_;
  std::string window_;
  Affine firstRow_;
  Constraints rows_;
  std::vector<Extreme> extremes_;
  Constraints columns_; ///< Holds those of all the strip's rows.
  Affine firstColumn_;
};

} // namespace loopswap
