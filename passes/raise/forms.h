// Integers and pointers as affine forms. What is not affine appears in them as a symbol: a
// variable that stands for the signed value of one instruction.
#pragma once

#include "passes/raise/facts.h"
#include "passes/raise/recurrences.h"

namespace loopswap::raising {

/// Equal to the value modulo 2^width. A pointer's form is its distance from its base.
struct AffineForm {
  Affine value;
  bool exact = false; ///< Equal to the signed value itself.
};

/// How the iterations of a loop are named.
struct Counting {
  std::string counter; ///< The innermost, if the loop has become several.
  Affine first;
  /// The counter of the loop as it is in the source.
  Affine position = Affine::of(counter);
  /// The induction that is the counter, or its negation; may be null.
  const llvm::Value* primary = nullptr;
  [[nodiscard]] Affine iteration() const { return position - first; }
};

/// `goal >= 0` restated without one min, max or quotient.
struct Restatement {
  Constraints goals;
  bool needsAll = true; ///< Otherwise any one will do.
};

/// Each may double the work, and a sorting network has very many.
inline constexpr int mostRestatements = 5;

inline bool isSymbol(const Affine::Term& term) { return term.variable().starts_with('#'); }
bool hasSymbols(const Affine& affine);

/// Answers are for the place that the facts describe.
class AffineForms {
public:
  AffineForms(Facts& facts, const Recurrences& recurrences)
      : facts_(facts), recurrences_(recurrences) {}

  void declareParameter(const llvm::Value* value, const Parameter& parameter);
  void count(const llvm::Loop& loop, Counting counting);
  [[nodiscard]] const Counting& countingOf(const llvm::Loop& loop) const {
    return countings_.at(&loop);
  }

  AffineForm of(const llvm::Value* value);
  Affine asSigned(const llvm::Value* value);
  std::optional<Affine> asUnsigned(const llvm::Value* value);
  /// The input or private array that a pointer is into; failing that, the pointer it counts from.
  const llvm::Value* baseOf(const llvm::Value* pointer);
  [[nodiscard]] const llvm::Value* valueOf(const Affine::Term& symbol) const {
    return symbolValues_.at(symbol.variable());
  }

  /// The dividend and the divisor of a quotient that rounds down, or of its remainder.
  std::optional<std::pair<Affine, std::int64_t>> flooredQuotientOf(const llvm::Value* value);
  /// For a min, a max, an abs, or a division with few quotients: a constraint on each side of which
  /// it is simpler.
  std::optional<Affine> borderOf(const llvm::Value* value);
  /// Takes a condition on data to have a value, or no longer does.
  void suppose(const llvm::Value* condition, std::optional<bool> value);
  [[nodiscard]] std::optional<bool> supposed(const llvm::Value* condition) const {
    return supposed_.lookup(condition);
  }

  std::optional<Restatement> restate(const Affine& goal);
  /// Whether `goal >= 0` holds, if need be under a new assumption on the parameters.
  bool ensure(const Affine& goal);
  /// Whether -2^bits <= value < 2^bits, or a narrower range that is easier to state.
  bool ensureWithin(const Affine& value, unsigned bits);

  /// A loop's exit test is read before its bounds are known. In between these calls, `ensure`
  /// checks only the first iteration, and collects what must be shown for the others.
  void startProbing(const Counting& counting);
  Constraints stopProbing();
  [[nodiscard]] const Counting* probed() const { return probed_ ? &*probed_ : nullptr; }

  Facts& facts() { return facts_; }

private:
  AffineForm symbolFor(const llvm::Value* value);
  std::optional<AffineForm> derive(const llvm::Value* value);
  std::optional<AffineForm> ofInduction(const llvm::Value* phi, const Induction& induction);
  std::optional<AffineForm> ofArithmetic(const llvm::BinaryOperator& operation);
  std::optional<AffineForm> ofDivision(const llvm::BinaryOperator& operation);
  std::optional<AffineForm> ofCast(const llvm::CastInst& cast);
  std::optional<AffineForm> ofAddress(const llvm::GetElementPtrInst& address);
  std::optional<AffineForm> ofExtreme(const llvm::Value* value);
  std::optional<Restatement> restate(const Affine& goal, const Affine::Term& symbol);
  std::optional<std::pair<Affine, Affine>> choicesOf(const llvm::Value* extreme);

  Facts& facts_;
  const Recurrences& recurrences_;
  std::map<const llvm::Loop*, Counting> countings_;
  llvm::DenseMap<const llvm::Value*, std::string> parameters_;
  llvm::DenseMap<const llvm::Value*, std::string> symbols_;
  std::map<std::string, const llvm::Value*> symbolValues_;
  llvm::DenseMap<const llvm::Value*, const llvm::Value*> bases_;
  llvm::DenseMap<const llvm::Value*, AffineForm> known_;
  std::uint64_t knownEpoch_ = 0;
  std::optional<Counting> probed_;
  Constraints obligations_;
  llvm::DenseMap<const llvm::Value*, std::optional<bool>> supposed_;
  int restatements_ = 0;
};

/// Where a condition has some value.
struct ConditionDomain {
  Pieces pieces = everywhere();
  /// Otherwise it has that value only within the pieces, but not everywhere in them.
  bool exact = false;
};

inline constexpr std::size_t mostPieces = 6;

/// Symbols appear in the pieces only while probing.
ConditionDomain domainOf(AffineForms& forms, const llvm::Value* condition, bool wanted);
/// `goal >= 0`, with the mins, maxes and quotients resolved that keep it a conjunction.
Constraints conjunctionOf(AffineForms& forms, const Affine& goal, int restatements = 0);

} // namespace loopswap::raising
