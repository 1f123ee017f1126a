// Which values LLVM could still turn into constants, by folding and by unrolling loops fully.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace llvm {
class LoopInfo;
class ScalarEvolution;
} // namespace llvm

namespace loopswap::embed {

/// The constants that the copies of one value may become.
struct Constants {
  llvm::SmallSetVector<llvm::Constant*, 4> listed;
  /// There are others, too many or too hard to list.
  bool hasOthers = false;

  template <class Predicate> [[nodiscard]] bool mayInclude(Predicate predicate) const {
    return hasOthers || llvm::any_of(listed, predicate);
  }
};

class ConstantValues {
public:
  /// Expects no loop to be unrolled.
  ConstantValues() = default;
  ConstantValues(llvm::LoopInfo& loops, llvm::ScalarEvolution& evolution)
      : loops_(&loops), evolution_(&evolution) {}

  /// Nothing if the value is known only at run time.
  std::optional<Constants> of(llvm::Value& value);
  /// Like `of`, but a choice counts as its constant arms, into which LLVM moves an operation.
  std::optional<Constants> ofArms(llvm::Value& value, unsigned depth = 4);
  /// Nothing unless the store puts constants at constant places in a local array.
  std::optional<Constants> ofEntryStoredBy(const llvm::StoreInst& store);
  /// For a parameter, when one call is considered.
  void assume(llvm::Value& value, const Constants& constants) { known_[&value] = constants; }

private:
  std::optional<Constants> evaluate(llvm::Instruction& instruction);
  std::optional<Constants> ofPhi(llvm::PHINode& phi);
  std::optional<Constants> ofLocalTable(llvm::LoadInst& load, llvm::AllocaInst& table);
  bool isConstantPlace(llvm::Value& address);
  /// Call when an assumption has failed, with the size that `found_` had before it was made.
  void forgetFoundSince(std::size_t count);
  std::optional<Constants> ofOperation(llvm::Instruction& instruction);
  [[nodiscard]] Constants valuesOfCounter(llvm::PHINode& phi, unsigned trips) const;

  llvm::LoopInfo* loops_ = nullptr;
  llvm::ScalarEvolution* evolution_ = nullptr;
  llvm::DenseMap<const llvm::Value*, std::optional<Constants>> known_;
  /// The values that were found to be constants, in that order.
  std::vector<const llvm::Value*> found_;
};

} // namespace loopswap::embed
