#pragma once

#include <algorithm>
#include <compare>
#include <string>
#include <string_view>

namespace loopswap {

/// An interned name. Planning copies and compares millions of affine terms, and a symbol makes that
/// as cheap as for a pointer. Names are never freed, since a process meets few of them.
class Symbol {
public:
  explicit Symbol(std::string_view text);

  [[nodiscard]] const std::string& text() const { return *text_; }
  /// With a prime appended: i becomes i'.
  [[nodiscard]] Symbol primed() const;

  bool operator==(const Symbol&) const = default;
  // Names are a few letters long, so a call of memcmp would cost more than these loops.
  bool operator==(std::string_view other) const {
    return std::ranges::equal(*text_, other, [](char a, char b) { return a == b; });
  }
  /// By text, so that no order depends on which name was interned first.
  std::strong_ordering operator<=>(const Symbol& other) const {
    if (*this == other) return std::strong_ordering::equal;
    return std::lexicographical_compare_three_way(text_->begin(), text_->end(),
                                                  other.text_->begin(), other.text_->end());
  }

private:
  const std::string* text_;
};

} // namespace loopswap
