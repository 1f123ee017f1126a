#include "passes/raise/draft.h"

#include <cctype>
#include <charconv>

namespace loopswap::raising {
namespace {

/// "sum" from LLVM's "sum.1"; empty if nothing of it can start a name.
std::string stemOf(std::string_view hint) {
  std::string stem;
  for (const char c : hint.substr(0, hint.find('.'))) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0)
      stem += c;
    else if (!stem.empty() && stem.back() != '_')
      stem += '_';
  }
  while (stem.ends_with('_')) stem.pop_back();
  return stem.empty() || std::isdigit(static_cast<unsigned char>(stem[0])) != 0 ? "" : stem;
}

} // namespace

std::string NameTable::unique(std::string_view hint, std::string_view fallback) {
  std::string stem = stemOf(hint);
  if (stem.empty()) stem = fallback;
  const bool endsInDigit = std::isdigit(static_cast<unsigned char>(stem.back())) != 0;
  std::string name = stem;
  for (int copy = 2; !taken_.insert(name).second; ++copy)
    name = stem + (endsInDigit ? "_" : "") + std::to_string(copy);
  return name;
}

std::string NameTable::counter(std::string_view hint) {
  for (const char* usual : {"i", "j", "k", "l"})
    if (!taken_.contains(usual)) return unique(hint, usual);
  return unique(hint, "i");
}

Access Draft::newVariable(Type type, std::string_view hint) {
  variableHints.emplace_back(hint);
  return {.array = "%" + std::to_string(variableHints.size() - 1), .type = type};
}

std::size_t numberOf(const Access& variable) {
  std::size_t number = 0;
  const std::string& name = variable.array;
  std::from_chars(name.data() + 1, name.data() + name.size(), number);
  return number;
}

} // namespace loopswap::raising
