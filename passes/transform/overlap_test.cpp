#include "passes/transform/overlap_test.h"

#include "passes/transform/body_builder.h"

#include <algorithm>
#include <numeric>

namespace loopswap {
namespace {

Expr isAtMost(Expr a, Expr b) {
  return makeOperation(Op::SLe, Type::I1, {std::move(a), std::move(b)});
}

/// Accesses that lie a constant distance apart, such as the fields of a record.
struct Record {
  Access leader;
  Affine motion; ///< The part of their offsets that is not constant.
  Span bytes;
};

std::vector<Record> recordsOf(const std::vector<Access>& accesses, const Tree& tree) {
  std::vector<Record> records;
  for (const Access& access : accesses) {
    const Affine offset = byteOffsetOf(access, tree.array(access.array));
    const Record own{access,
                     offset - offset.constant(),
                     {offset.constant(), checkedAdd(offset.constant(), bytesOf(access.type) - 1)}};
    const auto same = std::ranges::find_if(records, [&](const Record& known) {
      return known.leader.array == access.array && known.motion == own.motion &&
             sameExpr(known.leader.indirect, access.indirect);
    });
    if (same == records.end())
      records.push_back(own);
    else
      same->bytes = {std::min(same->bytes.first, own.bytes.first),
                     std::max(same->bytes.last, own.bytes.last)};
  }
  return records;
}

/// All the bytes of a record: pieces of `width`, at multiples of `step` from `first`.
struct Footprint {
  Expr first;
  Expr end;
  std::int64_t width = 0;
  std::int64_t step = 0;
};

Footprint footprintOf(const Record& record, const std::vector<CounterRange>& ranges,
                      const Tree& tree) {
  Affine fixed = record.motion + record.bytes.first;
  for (const CounterRange& range : ranges) fixed = fixed.without(range.counter);
  Expr start = makeIndex(Type::I64, fixed);
  if (const Array& array = tree.array(record.leader.array); array.storage == Storage::Memory)
    start = makeBinary(Op::Add, makeInput(Type::I64, array.input), start);
  if (record.leader.indirect) start = makeBinary(Op::Add, start, record.leader.indirect);
  Footprint all{start, makeBinary(Op::Add, start, makeWord(record.bytes.count())),
                record.bytes.count()};
  for (const CounterRange& range : ranges) {
    const std::int64_t factor = record.motion.factorOf(range.counter);
    if (factor == 0) continue;
    const auto moved = [&](const Expr& address, bool toFirst) {
      return makeBinary(Op::Add, address,
                        makeBinary(Op::Mul, toFirst ? range.first : range.last, makeWord(factor)));
    };
    all.first = moved(all.first, factor > 0);
    all.end = moved(all.end, factor < 0);
    all.step = std::gcd(all.step, factor);
  }
  return all;
}

Expr areApart(const Footprint& a, const Footprint& b) {
  Expr apart = makeBinary(Op::Or, isAtMost(a.end, b.first), isAtMost(b.end, a.first));
  const std::int64_t step = std::gcd(a.step, b.step);
  if (step < a.width + b.width) return apart;
  // They may be different fields of one array of records.
  const Expr remainder =
      makeBinary(Op::SRem, makeBinary(Op::Sub, b.first, a.first), makeWord(step));
  const Expr place =
      makeBinary(Op::SRem, makeBinary(Op::Add, remainder, makeWord(step)), makeWord(step));
  return makeBinary(Op::Or, apart,
                    makeBinary(Op::And, isAtMost(makeWord(a.width), place),
                               isAtMost(place, makeWord(step - b.width))));
}

} // namespace

Expr testApart(const std::vector<Access>& reads, const std::vector<Access>& stores,
               const std::vector<CounterRange>& ranges, const Tree& tree) {
  Expr apart;
  for (const Record& read : recordsOf(reads, tree))
    for (const Record& store : recordsOf(stores, tree)) {
      if (!tree.mayOverlap(read.leader.array, store.leader.array)) continue;
      const Expr own = areApart(footprintOf(read, ranges, tree), footprintOf(store, ranges, tree));
      apart = apart ? makeBinary(Op::And, apart, own) : own;
    }
  return apart ? apart : makeConstant(Type::I1, 1);
}

} // namespace loopswap
