#include "passes/raise/message_names.h"

#include "passes/tree/walk.h"
#include "protocol/embedded_region.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <array>

namespace loopswap {
namespace {

/// A name follows each of these in the messages. Elsewhere, `a` or `line` is just a word.
constexpr std::array<std::string_view, 10> wordsBeforeNames{
    "loop ",        "dependence on ", "carried by ", "iterations of ", "store to ", "stored to ",
    "pointers of ", "through ",       "; ",          " and "};

/// Clang, LLVM and the plugin call values this if the source does not name them.
bool isCompilersName(llvm::StringRef name) {
  static const std::set<std::string_view> names{"add",    "arrayidx", "call",  "cond", "gep_",
                                                "incdec", "indvars",  "input", "ref",  "retval",
                                                "spec",   "sub",      "vla"};
  return names.contains(name.split('.').first.rtrim("0123456789")) || name.starts_with("omp_") ||
         name.starts_with("__");
}

/// "grid.cells" from "grid.cells.2" or "grid.cells.address".
std::string withoutSuffixes(llvm::StringRef name) {
  for (auto parts = name.rsplit('.');
       parts.first != name && (parts.second == "address" || all_of(parts.second, llvm::isDigit));
       parts = name.rsplit('.'))
    name = parts.first;
  return name.str();
}

struct BitcodeNames {
  std::vector<std::string> inputs;
  std::set<std::string> variables;

  explicit BitcodeNames(const llvm::Function& region) {
    for (const llvm::Argument& input : region.args())
      inputs.push_back(isCompilersName(input.getName()) ? "" : withoutSuffixes(input.getName()));
    for (const llvm::Instruction& instruction : llvm::instructions(region))
      if (instruction.hasName() && !isCompilersName(instruction.getName()))
        variables.insert(instruction.getName().split('.').first.str());
  }

  /// The longest start of the tree's name that is a variable and leaves only a number.
  [[nodiscard]] std::string variableFor(llvm::StringRef name) const {
    for (name = name.split('.').first; !name.empty(); name = name.drop_back()) {
      if (variables.contains(name.str())) return name.str();
      if (!llvm::isDigit(name.back()) && name.back() != '_') break;
    }
    return "";
  }

  [[nodiscard]] std::string arrayFor(const std::string& name, const Array& array) const {
    const bool isInput = array.storage == Storage::Memory || array.storage == Storage::Rows;
    std::string found =
        isInput && array.input < inputs.size() ? inputs[array.input] : variableFor(name);
    if (!found.empty()) return found;
    return isInput || array.storage == Storage::Anywhere ? "an array" : "a temporary";
  }
};

} // namespace

MessageNames::MessageNames(std::span<const std::uint8_t> bitcode, const Tree& tree) {
  llvm::LLVMContext context;
  auto module = llvm::parseBitcodeFile(
      {llvm::toStringRef(llvm::ArrayRef(bitcode.data(), bitcode.size())), "region"}, context);
  if (!module) {
    llvm::consumeError(module.takeError());
    return;
  }
  const llvm::Function* region = (*module)->getFunction(protocol::regionFunctionName);
  if (region == nullptr) return;
  const BitcodeNames names(*region);
  for (const auto& [name, array] : tree.arrays) sourceNames_[name] = names.arrayFor(name, array);
  forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor&) {
    const std::string variable = names.variableFor(loop.counter);
    sourceNames_[loop.counter] = variable.empty() ? "(unnamed)" : variable;
  });
}

std::string MessageNames::translate(const std::string& message) const {
  std::string result;
  for (std::size_t start = 0; start < message.size();) {
    const std::size_t end = std::min(message.find_first_of(" ,;:", start), message.size());
    const std::string word = message.substr(start, end - start);
    const std::string_view before = std::string_view(message).substr(0, start);
    const auto found = sourceNames_.find(word);
    const bool isName =
        found != sourceNames_.end() &&
        llvm::any_of(wordsBeforeNames, [&](auto words) { return before.ends_with(words); });
    result += (isName ? found->second : word) + message.substr(end, 1);
    start = end + 1;
  }
  return result;
}

} // namespace loopswap
