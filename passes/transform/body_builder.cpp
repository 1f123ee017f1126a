#include "passes/transform/body_builder.h"

#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"
#include "passes/transform/staging.h"

namespace loopswap {

Expr makeWord(std::uint64_t bits) { return makeConstant(Type::I64, bits); }

Expr makeBinary(Op op, Expr a, Expr b) {
  const Type type = a->type;
  return makeOperation(op, type, {std::move(a), std::move(b)});
}

NodePtr where(Constraints conditions, Body body) {
  return makeNode(Guarded{std::move(conditions), std::move(body)});
}

std::string BodyBuilder::declare(const std::string& suffix, Type type, Storage storage,
                                 const std::vector<std::int64_t>& extents) {
  std::string name = names_.fresh(prefix_ + "." + suffix);
  tree_.arrays[name] = denseArray(storage, extents, bytesOf(type));
  return name;
}

Access BodyBuilder::variable(const std::string& suffix, Type type) {
  return {declare(suffix, type, Storage::Register, {}), type};
}

NodePtr BodyBuilder::set(Access target, Expr value, Expr predicate) const {
  return assignment(std::move(target), std::move(value), line_, std::move(predicate));
}

NodePtr BodyBuilder::loop(const std::string& counter, const Constraints& bounds, Body body) const {
  return loopLike({.counter = counter, .line = line_}, bounds, std::move(body));
}

NodePtr BodyBuilder::doWhile(const std::string& counter, Access goesOn, Body body) const {
  return makeNode(Loop{.counter = counter,
                       .kind = LoopKind::While,
                       .body = std::move(body),
                       .control = std::move(goesOn),
                       .line = line_});
}

Body BodyBuilder::let(const std::string& counter, Expr value, Body body) {
  const Access control = variable("value", value->type);
  return {set(control, std::move(value)), makeNode(Loop{.counter = counter,
                                                        .kind = LoopKind::Let,
                                                        .body = std::move(body),
                                                        .control = control,
                                                        .line = line_})};
}

Body BodyBuilder::when(Expr condition, Body body) {
  const std::string flag = names_.fresh(prefix_ + ".f");
  return let(flag, makeOperation(Op::ZExt, Type::I8, {std::move(condition)}),
             {where({Affine::of(flag) - 1}, std::move(body))});
}

} // namespace loopswap
