#include "tools/wrapper/gfortran/declarations.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <string_view>

namespace loopswap::gfortran {
namespace {

std::string lowered(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

/// An attribute that is not known to be harmless could change how the symbol is passed.
void allowOnly(const Symbol& symbol, std::initializer_list<std::string_view> allowed) {
  if (symbol.hasDescriptor)
    throw Incompatible("an array descriptor, which the two compilers lay out differently");
  for (const std::string& attribute : symbol.attributes)
    if (attribute != "IS_C_INTEROP" && std::ranges::find(allowed, attribute) == allowed.end())
      throw Incompatible("the attribute " + lowered(attribute));
}

std::string keptAttributes(const Symbol& symbol, std::initializer_list<const char*> kept) {
  std::string text;
  for (const char* attribute : kept)
    if (symbol.attributes.contains(attribute)) text += ", " + lowered(attribute);
  return text;
}

std::string bindingOf(const Symbol& symbol) {
  return symbol.bindingLabel.empty() ? "bind(c)" : "bind(c, name='" + symbol.bindingLabel + "')";
}

/// Only an argument's address is passed, so extents that are not constant need not be repeated.
std::string shapeOf(const Symbol& array) {
  std::string text;
  for (const Bounds& bounds : array.dimensions) {
    text += text.empty() ? "(" : ", ";
    if (bounds.lower && bounds.upper)
      text += std::to_string(*bounds.lower) + ":" + std::to_string(*bounds.upper);
    else
      text += &bounds == &array.dimensions.back() ? "*" : "1";
  }
  return text.empty() ? text : text + ")";
}

std::string spellReal(const std::string& hexadecimal) {
  const std::size_t mark = hexadecimal.find('@');
  if (mark == std::string::npos || mark == 0 || hexadecimal.ends_with('@'))
    throw Incompatible("a constant that is not finite");
  const bool negative = hexadecimal.starts_with('-');
  const std::string mantissa = "0x" + hexadecimal.substr(0, mark).substr(negative ? 1 : 0);
  const long double magnitude =
      std::ldexp(std::stold(mantissa), 4 * std::stoi(hexadecimal.substr(mark + 1)));
  // These are enough digits for every kind to round back to the same bits.
  std::array<char, 40> digits{};
  std::snprintf(digits.data(), digits.size(), "%.21Le", negative ? -magnitude : magnitude);
  return digits.data();
}

} // namespace

std::string Declarations::spell(const Type& type) const {
  const std::string kind = std::to_string(type.kind);
  if (type.category == "INTEGER" || type.category == "LOGICAL")
    return lowered(type.category) + "(" + kind + ")";
  if (type.category == "REAL" || type.category == "COMPLEX") {
    if (type.kind == 16) throw Incompatible("128-bit reals, which Debian's flang lacks");
    return lowered(type.category) + "(" + kind + ")";
  }
  if (type.category == "CHARACTER")
    return "character(" + (type.length ? std::to_string(*type.length) : "*") + ", " + kind + ")";
  if (type.category == "ASSUMED") return "type(*)";
  if (type.category != "DERIVED")
    throw Incompatible("a type of the kind " + lowered(type.category));
  const Symbol& derived = module_.symbols.at(type.derived);
  require_(derived);
  return "type(" + derived.name + ")";
}

std::string Declarations::spell(const Constant& constant) const {
  const std::string& category = constant.type.category;
  const std::string kind = "_" + std::to_string(constant.type.kind);
  if (category == "INTEGER") return constant.text + kind;
  if (category == "LOGICAL") return (constant.text == "0" ? ".false." : ".true.") + kind;
  if (category == "REAL") return spellReal(constant.text) + kind;
  if (category == "CHARACTER" && constant.text.find('\\') == std::string::npos)
    return "'" + constant.text + "'";
  if (category != "DERIVED") throw Incompatible("a constant that is complex or not printable");

  const Symbol& type = module_.symbols.at(constant.type.derived);
  if (type.attributes.contains("PRIVATE_COMP"))
    throw Incompatible("a constant with private components");
  std::string values;
  for (const Constant& component : constant.components)
    values += (values.empty() ? "" : ", ") + spell(component);
  return type.name + "(" + values + ")";
}

std::string Declarations::withFixedSize(const Symbol& object, const std::string& extra) const {
  const auto isFixed = [](const Bounds& bounds) { return bounds.lower && bounds.upper; };
  if (!std::ranges::all_of(object.dimensions, isFixed) ||
      (object.type.category == "CHARACTER" && !object.type.length))
    throw Incompatible("a size that is not constant");
  return spell(object.type) + extra + " :: " + object.name + shapeOf(object);
}

std::string Declarations::ofType(const Symbol& type) const {
  allowOnly(type, {"IS_BIND_C", "SEQUENCE", "PRIVATE_COMP"});
  const bool isBindC = type.attributes.contains("IS_BIND_C");
  if (!isBindC && !type.attributes.contains("SEQUENCE"))
    throw Incompatible("a derived type whose layout is the compiler's choice");
  std::string text =
      isBindC ? "type, bind(c) :: " + type.name + "\n" : "type :: " + type.name + "\nsequence\n";
  for (const Symbol& component : type.components) {
    allowOnly(component, {"DIMENSION"});
    if (component.hasDefaultValue) throw Incompatible("a component with a default value");
    text += withFixedSize(component, component.isPrivateComponent ? ", private" : "") + "\n";
  }
  return text + "end type\n";
}

std::string Declarations::ofConstant(const Symbol& constant) const {
  if (!constant.value || !constant.dimensions.empty()) throw Incompatible("a constant array");
  const std::string declared = withFixedSize(constant, ", parameter");
  return declared + " = " + spell(*constant.value) + "\n";
}

std::string Declarations::ofVariable(const Symbol& variable) const {
  allowOnly(variable, {"DIMENSION", "IN_COMMON", "IS_BIND_C", "PROTECTED", "TARGET", "VOLATILE"});
  std::string attributes = keptAttributes(variable, {"PROTECTED", "TARGET", "VOLATILE"});
  if (variable.attributes.contains("IS_BIND_C") && !variable.attributes.contains("IN_COMMON"))
    attributes += ", " + bindingOf(variable);
  return withFixedSize(variable, attributes) + "\n";
}

std::string Declarations::ofArgument(const Symbol& argument, bool isBindC) const {
  const auto has = [&](const char* attribute) { return argument.attributes.contains(attribute); };
  if (argument.flavor == "PROCEDURE") {
    allowOnly(argument, {"ARRAY_OUTER_DEPENDENCY", "ALWAYS_EXPLICIT", "DUMMY", "EXTERNAL",
                         "IS_BIND_C", "OPTIONAL", "PROCEDURE", "SUBROUTINE"});
    return "procedure()" + keptAttributes(argument, {"OPTIONAL"}) + " :: " + argument.name + "\n";
  }
  allowOnly(argument,
            {"ASYNCHRONOUS", "DIMENSION", "DUMMY", "OPTIONAL", "TARGET", "VALUE", "VOLATILE"});
  const Type& type = argument.type;
  if (isBindC && type.category == "CHARACTER" && !type.length)
    throw Incompatible("a string descriptor, which the two compilers lay out differently");
  const bool isAggregate =
      type.category == "CHARACTER" || !argument.dimensions.empty() ||
      (type.derived != 0 && module_.symbols.at(type.derived).module != "__iso_c_binding");
  if (has("VALUE") && !isBindC && (has("OPTIONAL") || isAggregate))
    throw Incompatible("a value argument that the two compilers pass differently");

  std::string attributes =
      keptAttributes(argument, {"ASYNCHRONOUS", "OPTIONAL", "TARGET", "VALUE", "VOLATILE"});
  if (argument.intent != "UNKNOWN-INTENT") attributes += ", intent(" + argument.intent + ")";
  if (argument.isUnchecked)
    return "!dir$ ignore_tkr " + argument.name + "\ntype(*)" + attributes + " :: " + argument.name +
           "(*)\n";
  return spell(type) + attributes + " :: " + argument.name + shapeOf(argument) + "\n";
}

std::string Declarations::ofResult(const Symbol& function) const {
  Symbol result = function.result != 0 ? module_.symbols.at(function.result) : function;
  if (!result.dimensions.empty() || result.hasDescriptor || result.type.derived != 0 ||
      result.attributes.contains("POINTER") || result.attributes.contains("ALLOCATABLE"))
    throw Incompatible("a result that the two compilers return differently");
  result.name = function.name;
  return withFixedSize(result, "") + "\n";
}

std::string Declarations::ofProcedure(const Symbol& procedure) const {
  allowOnly(procedure, {"ABSTRACT", "ALWAYS_EXPLICIT", "ARRAY_OUTER_DEPENDENCY", "ELEMENTAL",
                        "EXTERNAL", "FUNCTION", "GENERIC", "IMPLICIT_PURE", "IS_BIND_C", "PURE",
                        "RECURSIVE", "SUBROUTINE"});
  const auto has = [&](const char* attribute) { return procedure.attributes.contains(attribute); };
  std::string names;
  std::string body = procedure.isModuleProcedure ? "" : "import\n";
  for (const SymbolId id : procedure.arguments) {
    if (id == 0) throw Incompatible("an alternate return");
    const Symbol& argument = module_.symbols.at(id);
    names += (names.empty() ? "" : ", ") + argument.name;
    body += ofArgument(argument, has("IS_BIND_C"));
  }
  if (has("FUNCTION")) body += ofResult(procedure);

  std::string heading = has("PURE") ? "pure " : has("ELEMENTAL") ? "impure " : "";
  if (has("ELEMENTAL")) heading += "elemental ";
  const std::string keyword = has("FUNCTION") ? "function" : "subroutine";
  heading += keyword + " " + procedure.name + "(" + names + ")";
  if (has("IS_BIND_C")) heading += " " + bindingOf(procedure);
  return heading + "\n" + body + "end " + keyword + "\n";
}

std::string Declarations::ofExternalWithoutInterface(const Symbol& procedure) const {
  allowOnly(procedure, {"ARRAY_OUTER_DEPENDENCY", "EXTERNAL", "FUNCTION", "SUBROUTINE"});
  const std::string external = "external :: " + procedure.name + "\n";
  return procedure.type.category == "UNKNOWN" ? external : external + ofResult(procedure);
}

} // namespace loopswap::gfortran
