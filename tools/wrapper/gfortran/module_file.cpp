#include "tools/wrapper/gfortran/module_file.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <stdexcept>
#include <string_view>

namespace loopswap::gfortran {
namespace {

constexpr std::string_view anyVersion = "GFORTRAN module version";
constexpr std::string_view knownVersion = "GFORTRAN module version '15'";
constexpr std::size_t largestFile = std::size_t{1} << 28;
constexpr std::size_t deepestList = 256;
/// The bit of `!GCC$ ATTRIBUTES NO_ARG_CHECK`.
constexpr std::int64_t noArgumentCheck = 32;

/// In the order of the file's first section. Comparisons have two spellings each.
constexpr std::array intrinsicOperators = {
    "+",  "-", "+",  "-", "*",  "/",  "**", "//", ".and.", ".or.", ".eqv.", ".neqv.", "==",
    "/=", ">", ">=", "<", "<=", "==", "/=", ">",  ">=",    "<",    "<=",    ".not.",  "="};

[[noreturn]] void damaged() { throw std::runtime_error("it is damaged"); }

/// Stops once it has `limit` bytes. Gives nothing if the file cannot be read.
std::string decompress(const std::filesystem::path& file, std::size_t limit) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzopen(file.c_str(), "rbe"), gzclose);
  std::string text;
  std::array<char, 1 << 14> buffer{};
  while (stream && text.size() < limit) {
    const int count = gzread(stream.get(), buffer.data(), buffer.size());
    if (count < 0) return {};
    if (count == 0) break;
    text.append(buffer.data(), count);
  }
  return text;
}

/// After its first line, the file is nested lists of words and quoted strings.
struct Item {
  std::string_view word;
  std::vector<Item> items;

  const Item& operator[](std::size_t index) const {
    if (index >= items.size()) damaged();
    return items[index];
  }
  [[nodiscard]] std::int64_t number() const {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || end != std::to_address(word.end())) damaged();
    return value;
  }
  /// The file capitalizes the names of types.
  [[nodiscard]] std::string name() const {
    std::string lowered(word);
    for (char& letter : lowered)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lowered;
  }
};

/// A quote inside a string is doubled.
std::size_t findClosingQuote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('\'', opening + 1);
  while (at != std::string_view::npos && text.substr(at).starts_with("''"))
    at = text.find('\'', at + 2);
  if (at == std::string_view::npos) damaged();
  return at;
}

Item parseLists(std::string_view text) {
  std::vector<Item> open(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(') {
      if (open.size() == deepestList) damaged();
      open.emplace_back();
    } else if (text[at] == ')') {
      if (open.size() == 1) damaged();
      open[open.size() - 2].items.push_back(std::move(open.back()));
      open.pop_back();
    } else if (text[at] == '\'') {
      const std::size_t end = findClosingQuote(text, at);
      open.back().items.push_back({text.substr(at + 1, end - at - 1)});
      at = end;
    } else if (text[at] != ' ' && text[at] != '\n') {
      const std::size_t end = std::min(text.find_first_of(" \n()", at), text.size());
      open.back().items.push_back({text.substr(at, end - at)});
      at = end - 1;
    }
  }
  if (open.size() != 1) damaged();
  return std::move(open.front());
}

std::optional<std::int64_t> readInteger(const Item& expression) {
  if (expression.items.empty() || expression[0].word != "CONSTANT") return std::nullopt;
  return expression[3].number();
}

Type readType(const Item& item) {
  Type type{std::string(item[0].word)};
  (type.category == "DERIVED" ? type.derived : type.kind) = item[1].number();
  if (type.category == "CHARACTER" && !item[6].items.empty()) type.length = readInteger(item[6][0]);
  return type;
}

std::optional<Constant> readConstant(const Item& expression) {
  if (expression.items.empty()) return std::nullopt;
  Constant constant{readType(expression[1])};
  if (expression[0].word == "CONSTANT") {
    constant.text = expression[constant.type.category == "CHARACTER" ? 4 : 3].word;
    return constant;
  }
  if (expression[0].word != "STRUCTURE") return std::nullopt;
  for (const Item& entry : expression[3].items) {
    std::optional<Constant> component = readConstant(entry[0]);
    if (!component) return std::nullopt;
    constant.components.push_back(std::move(*component));
  }
  return constant;
}

void readDimensions(const Item& item, Symbol& symbol) {
  if (item.items.empty()) return;
  symbol.hasDescriptor =
      item[1].number() != 0 || (item[2].word != "EXPLICIT" && item[2].word != "ASSUMED_SIZE");
  for (std::size_t at = 3; at < item.items.size(); at += 2)
    symbol.dimensions.push_back({readInteger(item[at]), readInteger(item[at + 1])});
}

void readAttributes(const Item& item, Symbol& symbol) {
  symbol.flavor = item[0].word;
  symbol.intent = item[1].word;
  symbol.isModuleProcedure = item[2].word == "MODULE-PROC" && item[3].word == "DECL";
  symbol.hasInterface = symbol.isModuleProcedure || item[3].word == "BODY";
  symbol.isUnchecked = (item[5].number() & noArgumentCheck) != 0;
  for (std::size_t at = 7; at < item.items.size(); ++at) symbol.attributes.emplace(item[at].word);
}

Symbol readComponent(const Item& item) {
  Symbol component{item[1].name()};
  component.type = readType(item[2]);
  readDimensions(item[3], component);
  readAttributes(item[6], component);
  component.isPrivateComponent = item[7].word == "PRIVATE";
  component.hasDefaultValue = item.items.size() > 8 && !item[8].items.empty();
  return component;
}

std::vector<SymbolId> readIds(const Item& list, std::size_t first) {
  std::vector<SymbolId> ids;
  for (std::size_t at = first; at < list.items.size(); ++at) ids.push_back(list[at].number());
  return ids;
}

/// Which fields are present depends on the earlier ones.
void readDeclaration(const Item& fields, Symbol& symbol) {
  std::size_t at = 0;
  readAttributes(fields[at++], symbol);
  for (const Item& component : fields[at++].items)
    symbol.components.push_back(readComponent(component));
  if (!symbol.components.empty()) ++at; // The default access of the components.
  symbol.type = readType(fields[at++]);
  ++at; // The scope of the arguments.
  symbol.nextInCommon = fields[at++].number();
  symbol.arguments = readIds(fields[at++], 0);
  if (symbol.flavor == "PARAMETER") symbol.value = readConstant(fields[at++]);
  readDimensions(fields[at++], symbol);
  symbol.result = fields[at].number();
}

std::map<SymbolId, Symbol> readSymbols(const Item& section) {
  std::map<SymbolId, Symbol> symbols;
  for (std::size_t at = 0; at < section.items.size(); at += 6) {
    Symbol symbol{section[at + 1].name(), section[at + 2].name(),
                  std::string(section[at + 3].word)};
    readDeclaration(section[at + 5], symbol);
    symbols.emplace(section[at].number(), std::move(symbol));
  }
  return symbols;
}

std::vector<Generic> readOperators(const Item& intrinsic, const Item& defined) {
  std::vector<Generic> operators;
  for (std::size_t at = 0; at < intrinsicOperators.size(); ++at) {
    const std::string sign = intrinsicOperators.at(at);
    if (!intrinsic[at].items.empty())
      operators.push_back(
          {sign == "=" ? "assignment(=)" : "operator(" + sign + ")", readIds(intrinsic[at], 0)});
  }
  for (const Item& entry : defined.items)
    operators.push_back({"operator(." + entry[0].name() + ".)", readIds(entry, 2)});
  return operators;
}

} // namespace

bool isModuleFile(const std::filesystem::path& file) {
  std::error_code error;
  return std::filesystem::is_regular_file(file, error) &&
         decompress(file, anyVersion.size()).starts_with(anyVersion);
}

ModuleFile readModuleFile(const std::filesystem::path& file) {
  const std::string text = decompress(file, largestFile);
  const std::size_t firstLineEnd = text.find('\n');
  if (firstLineEnd == std::string::npos) damaged();
  if (!text.starts_with(knownVersion))
    throw std::runtime_error("its format is not that of gfortran 8 to 14");

  enum Section { Operators, UserOperators, Generics, Commons, Symbols = 6, Exports };
  const Item sections = parseLists(std::string_view(text).substr(firstLineEnd));
  ModuleFile module{readSymbols(sections[Symbols])};
  const Item& exports = sections[Exports];
  for (std::size_t at = 0; at < exports.items.size(); at += 3) {
    // A type shares its name with its constructor, and is listed first.
    module.exports.emplace(exports[at].name(), exports[at + 2].number());
  }
  for (const Item& entry : sections[Generics].items)
    module.generics.push_back({entry[0].name(), readIds(entry, 2)});
  module.operators = readOperators(sections[Operators], sections[UserOperators]);
  for (const Item& entry : sections[Commons].items)
    module.commonBlocks.push_back({entry[0].name(), std::string(entry[4].word), entry[1].number()});
  return module;
}

} // namespace loopswap::gfortran
