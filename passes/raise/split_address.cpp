#include "passes/raise/split_address.h"

#include <llvm/IR/Instructions.h>

namespace loopswap::raising {
namespace {

/// Enough for both ends of two dimensions.
constexpr std::size_t mostCases = 9;
constexpr std::size_t mostQuestions = 6;

class Splitter {
public:
  Splitter(AffineForms& forms, const llvm::Value* address) : forms_(forms), address_(address) {}

  bool split() {
    current_.offset = forms_.of(address_).value;
    if (!hasSymbols(current_.offset)) {
      cases.push_back(current_);
      return cases.size() <= mostCases;
    }
    if (current_.conditions.size() + current_.choices.size() == mostQuestions) return false;
    return splitWithin(Affine(current_.offset), 0);
  }

  std::vector<AddressCase> cases;

private:
  bool splitWithin(const Affine& form, std::size_t depth) {
    const llvm::Value* value = forms_.valueOf(*llvm::find_if(form.terms(), isSymbol));
    if (const auto* select = llvm::dyn_cast<llvm::SelectInst>(value)) {
      const ConditionDomain outcome = domainOf(forms_, select->getCondition(), true);
      if (!outcome.exact) return splitOnData(select->getCondition());
      return !outcome.pieces.empty() && !outcome.pieces[0].empty() && splitAt(outcome.pieces[0][0]);
    }
    const std::optional<Affine> border = forms_.borderOf(value);
    if (!border) return false;
    if (!hasSymbols(*border)) return splitAt(*border);
    return depth < mostQuestions && splitWithin(*border, depth + 1);
  }

  bool splitAt(const Affine& border) {
    return llvm::all_of(std::array{border, negated(border)}, [this](const Affine& side) {
      if (forms_.facts().excludes({side})) return true;
      const Facts::ScopedConstraints there(forms_.facts(), {side});
      current_.conditions.push_back(side.tightened());
      const bool done = split();
      current_.conditions.pop_back();
      return done;
    });
  }

  bool splitOnData(const llvm::Value* condition) {
    return llvm::all_of(std::array{true, false}, [&](bool side) {
      forms_.suppose(condition, side);
      current_.choices.emplace_back(condition, side);
      const bool done = split();
      current_.choices.pop_back();
      forms_.suppose(condition, std::nullopt);
      return done;
    });
  }

  AffineForms& forms_;
  const llvm::Value* address_;
  AddressCase current_;
};

} // namespace

std::vector<AddressCase> splitAddress(AffineForms& forms, const llvm::Value* address) {
  Splitter splitter(forms, address);
  return splitter.split() ? std::move(splitter.cases) : std::vector<AddressCase>{};
}

} // namespace loopswap::raising
