#include "runtime/api/signature.h"

#include "runtime/api/status.h"
#include "runtime/support/text.h"

#include <algorithm>
#include <array>
#include <optional>

namespace loopswap::api {
namespace {

constexpr std::array baseNames{"void", "i1", "i8", "i16", "i32", "i64", "f32", "f64"};

struct Type {
  std::string base;
  std::size_t stars = 0;
};

std::optional<Type> parseType(std::string_view text) {
  const std::string_view stars = text.substr(std::min(text.find('*'), text.size()));
  const std::string base(text.substr(0, text.size() - stars.size()));
  if (std::ranges::count(baseNames, base) == 0 || stars.find_first_not_of('*') != stars.npos)
    return std::nullopt;
  return Type{base, stars.size()};
}

/// The result, and then the parameters. Empty if any is not a type.
std::vector<Type> parseSignature(const std::string& spelled) {
  std::string text = lowerCase(trimmed(spelled));
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t'; });
  if (text.ends_with("(void)")) text.erase(text.size() - 5, 4);
  const std::size_t open = text.find('(');
  if (open == text.npos || !text.ends_with(')') || text.find(',') < open) return {};
  text[open] = ',';
  text.back() = ',';
  if (open + 2 == text.size()) text.pop_back();

  std::vector<Type> types;
  for (std::size_t start = 0; start < text.size(); start = text.find(',', start) + 1) {
    const auto type = parseType(text.substr(start, text.find(',', start) - start));
    if (!type) return {};
    types.push_back(*type);
  }
  return types;
}

bool covers(const Type& vague, const Type& other) {
  return vague.base == "void" && vague.stars > 0 && vague.stars <= other.stars;
}

} // namespace

bool signaturesMatch(const std::string& wanted, const std::string& defined) {
  const std::vector<Type> types = parseSignature(wanted);
  if (types.empty())
    throw StatusError(LOOPSWAP_BAD_ARGUMENT,
                      "'" + wanted +
                          "' is not a signature such as 'void(i32, f64*)'; the types are " +
                          listed({baseNames.begin(), baseNames.end()}) + ", and pointers to them");
  return std::ranges::equal(types, parseSignature(defined), [](const Type& a, const Type& b) {
    return (a.base == b.base && a.stars == b.stars) || covers(a, b) || covers(b, a);
  });
}

} // namespace loopswap::api
