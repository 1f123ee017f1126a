#include "passes/transform/loop_editing.h"
#include "passes/transform/name_supply.h"
#include "passes/transform/staging.h"
#include "passes/transform/storage.h"
#include "passes/tree/lanes.h"
#include "passes/tree/predicates.h"

#include <algorithm>
#include <bit>

namespace loopswap {
namespace {

/// Wider pieces take more shuffles for each element than they save in loads and stores.
constexpr std::int64_t widestPieceBytes = 32;
/// Narrower elements have no masked loads and stores on most processors.
constexpr std::int64_t narrowestFieldBytes = 4;

/// The accesses of a vector loop to one cell in each lane. Statements are known by their place.
struct Field {
  Access access;
  std::size_t firstUse = 0;
  bool readFirst = false;
  std::optional<std::size_t> lastWrite;
};

/// Fields that move together from lane to lane, by their offsets in bytes.
using Record = std::map<std::int64_t, Field>;

/// What the fields of a record have in common.
struct RecordKey {
  Type type = Type::I8;
  /// The part of their offsets that is not constant.
  Affine motion;
  /// The number of the predicate under which they are used.
  std::size_t predicate = 0;
  auto operator<=>(const RecordKey&) const = default;
};

struct ArrayUses {
  std::map<RecordKey, Record> records;
  bool written = false;
  /// Some access is in no record.
  bool hasOthers = false;
};

/// Whether no two lanes share a byte that one of them writes.
bool lanesAreApart(const Record& record, std::int64_t stride, std::int64_t width) {
  const std::int64_t bytes = bytesOf(record.begin()->second.access.type);
  for (const auto& [offset, field] : record)
    for (std::int64_t lanes = 1 - width; field.lastWrite && lanes < width; ++lanes) {
      const std::int64_t start = checkedAdd(offset, checkedMultiply(lanes, stride));
      for (auto other = record.upper_bound(start - bytes);
           other != record.end() && other->first < start + bytes; ++other)
        if (lanes != 0 || other->first != offset) return false;
    }
  return true;
}

class RecordTransposer {
public:
  RecordTransposer(const Loop& vector, const Loop* around, Tree& tree, NameSupply& names)
      : vector_(vector), around_(around), width_(iterationsOf(vector, {}).count()), tree_(tree),
        names_(names), mask_(vector.body.size() == 1 ? vector.body.front()->guarded() : nullptr),
        body_(mask_ != nullptr ? mask_->body : vector.body), predicateAt_(body_.size()),
        before_(body_.size()), after_(body_.size()) {}

  /// Empty if there is nothing to transpose.
  Body run() && {
    findPredicates();
    for (std::size_t place = 0; place < body_.size(); ++place) noteAccessesOf(place);
    for (const auto& [name, uses] : arrays_)
      if (mayBeHeld(name, uses))
        for (const auto& [key, record] : uses.records) hold(record, key, uses.written);
    return held_.empty() ? Body{} : withCopies();
  }

private:
  /// A predicate can stand on a copy elsewhere in the body if it reads only registers that keep
  /// their values from here on. Going backwards, those that are still to be written are known.
  void findPredicates() {
    std::set<std::string> writtenLater;
    for (std::size_t place = body_.size(); place-- > 0;) {
      forEachNode({body_[place]}, [&](const NodePtr& node) {
        if (node->statement() != nullptr) writtenLater.insert(node->statement()->target.array);
      });
      const Statement* statement = body_[place]->statement();
      if (statement == nullptr || !readsOnlyRegisters(statement->predicate, tree_)) continue;
      bool isSteady = true;
      forEachExpr(statement->predicate, [&](const Expr& expr) {
        isSteady &= !writtenLater.contains(expr->access.array);
      });
      if (!isSteady) continue;
      const auto same = std::ranges::find_if(
          predicates_, [&](const Expr& known) { return sameExpr(known, statement->predicate); });
      predicateAt_[place] = static_cast<std::size_t>(same - predicates_.begin());
      if (same == predicates_.end()) predicates_.push_back(statement->predicate);
    }
  }

  void noteAccessesOf(std::size_t place) {
    forEachStatement({body_[place]}, {}, [&](const Statement& statement, const Cursor&) {
      for (const Access* read : readsOf(statement)) note(*read, place, false);
      note(statement.target, place, true);
    });
  }

  /// An access under any other condition is left alone, since its cell might not exist.
  void note(const Access& access, std::size_t place, bool writes) {
    const Array& array = tree_.array(access.array);
    if (array.storage == Storage::Register) return;
    ArrayUses& uses = arrays_[access.array];
    uses.written |= writes;
    const std::optional<std::size_t> predicate = predicateAt_[place];
    if (!predicate || !isField(access, array)) {
      uses.hasOthers = true;
      return;
    }
    const Affine offset = byteOffsetOf(access, array);
    Record& record = uses.records[{access.type, offset - offset.constant(), *predicate}];
    Field& field =
        record.try_emplace(offset.constant(), Field{access, place, !writes}).first->second;
    if (writes) field.lastWrite = place;
  }

  [[nodiscard]] bool isField(const Access& access, const Array& array) const {
    const LanePattern pattern = patternOf(access, array, vector_.counter);
    const std::int64_t bytes = bytesOf(access.type);
    return (array.storage == Storage::Memory || array.storage == Storage::Scratch) &&
           (pattern == LanePattern::Strided || pattern == LanePattern::Interleaved) &&
           !access.indirect && bytes >= narrowestFieldBytes && array.strides.back() > 0 &&
           bytes % array.strides.back() == 0;
  }

  /// Loads move up and stores move down, so no other access may touch a cell that is written.
  [[nodiscard]] bool mayBeHeld(const std::string& name, const ArrayUses& uses) const {
    if (uses.records.empty()) return false;
    const auto conflicts = [&](const auto& other) {
      return (uses.written || other.second.written) &&
             tree_.mayAlias.contains(std::minmax(name, other.first));
    };
    if (std::ranges::any_of(arrays_, conflicts)) return false;
    const auto& [key, record] = *uses.records.begin();
    return !uses.written || (!uses.hasOthers && uses.records.size() == 1 &&
                             lanesAreApart(record, key.motion.factorOf(vector_.counter), width_));
  }

  /// Whether the loop around moves a piece by less than its length, as in a stencil. Unrolled
  /// copies then share most of their loads, and a wide load would wait for the last iteration's
  /// stores.
  [[nodiscard]] bool slides(const RecordKey& key, std::int64_t pieceBytes, bool isWritten) const {
    if (around_ == nullptr || (around_->kind != LoopKind::Unrolled && !isWritten)) return false;
    const std::int64_t step = std::abs(key.motion.factorOf(around_->counter));
    return step > 0 && step < pieceBytes;
  }

  /// Cuts the record into pieces of adjacent fields, all of which are written or none.
  void hold(const Record& record, const RecordKey& key, bool isWritten) {
    for (auto first = record.begin(); first != record.end();) {
      const Field& leader = first->second;
      const std::int64_t bytes = bytesOf(leader.access.type);
      const std::int64_t most = std::min(width_, widestPieceBytes / bytes);
      std::vector<const Field*> piece;
      for (auto next = first; next != record.end() && std::ssize(piece) < most &&
                              next->first == first->first + (std::ssize(piece) * bytes) &&
                              next->second.lastWrite.has_value() == leader.lastWrite.has_value();
           ++next)
        piece.push_back(&next->second);
      piece.resize(std::bit_floor(piece.size()));
      // Whole vectors of a small record are loaded and shuffled as it is, unless under a mask.
      const bool loadsWell =
          !predicates_[key.predicate] && patternOf(leader.access, tree_.array(leader.access.array),
                                                   vector_.counter) == LanePattern::Interleaved;
      if (piece.size() > 1 && (leader.lastWrite || !loadsWell) &&
          !slides(key, std::ssize(piece) * bytes, isWritten))
        holdPiece(piece, key.motion + first->first, key.predicate);
      std::advance(first, piece.size());
    }
  }

  void holdPiece(const std::vector<const Field*>& piece, const Affine& offset,
                 std::size_t predicate) {
    const Access& first = piece.front()->access;
    const std::int64_t bytes = bytesOf(first.type);
    const std::string buffer = names_.fresh(first.array + ".f");
    tree_.arrays[buffer] = denseArray(Storage::Register, {std::ssize(piece), width_}, bytes);
    const Affine lane = Affine::of(vector_.counter) - iterationsOf(vector_, {}).first;
    std::size_t firstUse = body_.size();
    std::optional<std::size_t> lastWrite;
    for (std::int64_t row = 0; const Field* field : piece) {
      held_[{first.array, first.type, offset + (row * bytes), predicate}] = {
          buffer, first.type, {row, lane}};
      firstUse = std::min(firstUse, field->firstUse);
      lastWrite = std::max(lastWrite, field->lastWrite);
      ++row;
    }

    const std::string counter = names_.fresh(vector_.counter + ".f");
    const Access inBuffer{buffer, first.type, {Affine::of(counter), lane}};
    Access inMemory = first;
    inMemory.subscripts.back() =
        inMemory.subscripts.back() +
        Affine::of(counter, bytes / tree_.array(first.array).strides.back());
    const auto copy = [&](const Access& target, const Access& source, std::size_t place) {
      const std::uint32_t line = body_[place]->statement()->line;
      const Statement statement{.target = target,
                                .value = makeLoad(source),
                                .predicate = predicates_[predicate],
                                .line = line};
      return laneLoop(LoopKind::Unrolled, counter, std::ssize(piece),
                      {inLanes({makeNode(statement)})}, line);
    };
    if (std::ranges::any_of(piece, &Field::readFirst))
      before_[firstUse].push_back(copy(inBuffer, inMemory, firstUse));
    if (lastWrite) after_[*lastWrite].push_back(copy(inMemory, inBuffer, *lastWrite));
  }

  [[nodiscard]] NodePtr inLanes(Body body) const {
    if (mask_ != nullptr) body = {makeNode(Guarded{mask_->conditions, std::move(body)})};
    return loopLike(vector_, vector_.bounds, std::move(body));
  }

  /// Each statement ends in all lanes before the next begins, so the loop can be cut anywhere.
  [[nodiscard]] Body withCopies() const {
    Body result;
    Body waiting;
    const auto add = [&](const Body& nodes) {
      if (!waiting.empty()) result.push_back(inLanes(std::exchange(waiting, {})));
      append(result, nodes);
    };
    for (std::size_t place = 0; place < body_.size(); ++place) {
      if (!before_[place].empty()) add(before_[place]);
      const std::optional<std::size_t> predicate = predicateAt_[place];
      append(waiting, predicate ? redirected(body_[place], *predicate) : Body{body_[place]});
      if (!after_[place].empty()) add(after_[place]);
    }
    add({});
    return result;
  }

  [[nodiscard]] Body redirected(const NodePtr& statement, std::size_t predicate) const {
    return rewriteAccesses(Body{statement}, [&](const Access& access) {
      if (access.indirect || !arrays_.contains(access.array)) return access;
      const auto cell = held_.find(
          {access.array, access.type, byteOffsetOf(access, tree_.array(access.array)), predicate});
      return cell != held_.end() ? cell->second : access;
    });
  }

  const Loop& vector_;
  const Loop* around_; ///< The nearest loop outside it, or null.
  std::int64_t width_;
  Tree& tree_;
  NameSupply& names_;
  /// A guard around the whole body, as in a masked tail; or null.
  const Guarded* mask_;
  const Body& body_;
  /// The predicates that copies can have, null among them, and the number of each statement's.
  std::vector<Expr> predicates_;
  std::vector<std::optional<std::size_t>> predicateAt_;
  std::map<std::string, ArrayUses> arrays_;
  /// The register for each field, by its array, type, offset and predicate.
  std::map<std::tuple<std::string, Type, Affine, std::size_t>, Access> held_;
  /// The copies around the statement at each place.
  std::vector<Body> before_;
  std::vector<Body> after_;
};

Body transposeIn(const Body& body, const Loop* around, Tree& tree, NameSupply& names) {
  Body result;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    if (loop == nullptr || loop->kind != LoopKind::Vector) {
      result.push_back(
          withBody(node, transposeIn(bodyOf(*node), loop != nullptr ? loop : around, tree, names)));
      continue;
    }
    const Body transposed = RecordTransposer(*loop, around, tree, names).run();
    append(result, transposed.empty() ? Body{node} : transposed);
  }
  return result;
}

} // namespace

Tree transposeRecords(const Tree& tree) {
  Tree result = tree;
  NameSupply names(tree);
  result.body = transposeIn(tree.body, nullptr, result, names);
  return result;
}

} // namespace loopswap
