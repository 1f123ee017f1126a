#include "tools/opt/bind_inputs.h"

#include "passes/tree/error.h"

#include <fmt/format.h>

#include <bit>
#include <charconv>

namespace loopswap::opt {
namespace {

using protocol::InputRole;
using protocol::Word;

/// A frame of more words is a mistake in the text, and would only fill the memory.
constexpr std::uint32_t mostInputs = 1 << 16;

[[noreturn]] void reject(const std::string& reason) { throw Error(Error::Kind::BadInput, reason); }

template <typename Number> std::optional<Number> numberIn(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(number)
                                                                   : std::nullopt;
}

template <typename Number> Number requireNumber(const std::string& text, const char* kind) {
  const std::optional<Number> number = numberIn<Number>(text);
  if (!number) reject(fmt::format("'{}' is not {}", text, kind));
  return *number;
}

std::pair<std::string, std::string> splitAssignment(const std::string& text) {
  const std::size_t sign = text.find('=');
  if (sign == std::string::npos) reject(fmt::format("expected INPUT=VALUE, found '{}'", text));
  return {text.substr(0, sign), text.substr(sign + 1)};
}

struct InputNames {
  std::size_t count = 0;
  std::map<std::string, std::uint32_t> numbers;

  [[nodiscard]] std::uint32_t find(const std::string& name) const {
    if (const auto named = numbers.find(name); named != numbers.end()) return named->second;
    if (const auto number = numberIn<std::uint32_t>(name); number && *number < count)
      return *number;
    std::string known;
    for (const auto& entry : numbers) known += entry.first + ", ";
    reject(fmt::format("there is no input '{}'; there are {}numbers below {}", name, known, count));
  }
};

CallSetup setupOf(const Options& options, const InputNames& names) {
  CallSetup setup{.fastMath = options.fastMath, .integerLimit = options.integerLimit};
  for (const std::string& overlap : options.overlaps) {
    const auto [pointer, place] = splitAssignment(overlap);
    const std::size_t sign = place.find_first_of("+-");
    const std::string bytes = sign == std::string::npos ? "0" : place.substr(sign);
    setup.overlaps.push_back({names.find(pointer), names.find(place.substr(0, sign)),
                              requireNumber<std::int64_t>(bytes, "a number of bytes")});
  }
  for (const std::string& name : options.readOnly) setup.readOnly.insert(names.find(name));
  return setup;
}

Word wordOf(const std::string& text, Type type) {
  if (type == Type::F64) return std::bit_cast<Word>(requireNumber<double>(text, "a number"));
  if (type == Type::F32)
    return std::bit_cast<std::uint32_t>(requireNumber<float>(text, "a number"));
  const auto value = requireNumber<std::int64_t>(text, "an integer");
  // It may be written as signed or as unsigned, and a frame holds it sign-extended.
  const unsigned unused = bitsOf(Type::I64) - bitsOf(type);
  const Word shifted = static_cast<Word>(value) << unused;
  const std::int64_t extended = static_cast<std::int64_t>(shifted) >> unused;
  if (extended != value && shifted >> unused != static_cast<Word>(value))
    reject(fmt::format("{} does not fit in {} bits", text, bitsOf(type)));
  return static_cast<Word>(extended);
}

} // namespace

BoundInputs bindInputs(const Options& options, const Tree& tree) {
  if (!options.sizes.empty() || !options.bounds.empty() || !options.data.empty())
    reject("--size, --bound and --data are for IR; a tree has its values in its text");
  if (tree.inputCount > mostInputs) reject(fmt::format("a tree has at most {} inputs", mostInputs));
  InputNames names{tree.inputCount};
  for (const auto& [name, array] : tree.arrays)
    if (array.storage == Storage::Memory || array.storage == Storage::Rows)
      names.numbers[name] = array.input;
  BoundInputs bound{.setup = setupOf(options, names)};
  bound.values = typicalInputs(tree, bound.setup);
  return bound;
}

BoundInputs bindInputs(const Options& options, const IrRegion& region) {
  const std::vector<IrArgument>& arguments = region.arguments;
  InputNames names{arguments.size()};
  for (std::uint32_t input = 0; input < arguments.size(); ++input)
    if (!arguments[input].name.empty()) names.numbers[arguments[input].name] = input;
  BoundInputs bound{.setup = setupOf(options, names)};
  bound.values = separateAddresses(arguments.size(), bound.setup);
  for (std::uint32_t input = 0; input < arguments.size(); ++input) {
    bound.roles.push_back(arguments[input].isPointer ? InputRole::Pointer : InputRole::Data);
    if (arguments[input].isPointer)
      bound.setup.padded.insert(input);
    else
      bound.values[input] = 0;
  }
  const auto assign = [&](const std::vector<std::string>& assignments, InputRole role) {
    for (const std::string& assignment : assignments) {
      const auto [name, value] = splitAssignment(assignment);
      const std::uint32_t input = names.find(name);
      const IrArgument& argument = arguments[input];
      if (argument.isPointer) reject(name + " is a pointer, which takes no value");
      if (role != InputRole::Data && isFloat(argument.type))
        reject(name + " is not an integer, so it takes its value from --data");
      bound.roles[input] = role;
      bound.values[input] = wordOf(value, argument.type);
    }
  };
  assign(options.data, InputRole::Data);
  assign(options.sizes, InputRole::Size);
  assign(options.bounds, InputRole::Bound);
  return bound;
}

} // namespace loopswap::opt
