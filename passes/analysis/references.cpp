#include "passes/analysis/references.h"

#include "passes/analysis/inequalities.h"

#include <algorithm>
#include <numeric>

namespace loopswap {
namespace {

void collect(const Body& body, std::size_t scope, std::size_t& next, References& out) {
  for (const NodePtr& node : body) {
    const std::size_t position = next++;
    if (const Statement* statement = node->statement()) {
      for (const Access* read : readsOf(*statement))
        out.all.push_back({read, statement, false, scope, position});
      out.all.push_back({&statement->target, statement, true, scope, position});
      continue;
    }
    if (node->prefetch() != nullptr) continue;
    const Loop* loop = node->loop();
    Scope inner = out.scopes[scope];
    inner.cursor =
        loop != nullptr ? inner.cursor.inside(*loop) : inner.cursor.inside(*node->guarded());
    if (loop != nullptr) inner.loopPositions.push_back(position);
    const std::size_t innerIndex = out.scopes.size();
    out.scopes.push_back(std::move(inner));
    if (loop != nullptr && !isCounted(*loop))
      out.all.push_back({&loop->control, nullptr, false,
                         loop->kind == LoopKind::Let ? scope : innerIndex, position});
    collect(bodyOf(*node), innerIndex, next, out);
  }
}

Body rewriteFrom(const Body& body, std::size_t& next,
                 const std::function<Access(std::size_t, const Access&)>& rewrite) {
  Body result;
  for (const NodePtr& node : body) {
    const std::size_t position = next++;
    const auto here = [&](const Access& access) { return rewrite(position, access); };
    if (node->statement() != nullptr || node->prefetch() != nullptr) {
      result.push_back(rewriteAccesses(Body{node}, here).front());
      continue;
    }
    NodePtr rebuilt = withBody(node, rewriteFrom(bodyOf(*node), next, rewrite));
    if (node->loop() != nullptr && !isCounted(*node->loop())) {
      Loop loop = *rebuilt->loop();
      loop.control = here(loop.control);
      rebuilt = makeNode(std::move(loop));
    }
    result.push_back(std::move(rebuilt));
  }
  return result;
}

} // namespace

std::map<std::string, std::vector<Reference>> References::byArray() const {
  std::map<std::string, std::vector<Reference>> groups;
  for (const Reference& reference : all) groups[reference.access->array].push_back(reference);
  return groups;
}

References collectReferences(const Body& body, const Constraints& outside) {
  References references;
  references.scopes.push_back({.cursor = {.domain = outside}});
  std::size_t next = 0;
  collect(body, 0, next, references);
  return references;
}

Body rewriteReferences(const Body& body,
                       const std::function<Access(std::size_t, const Access&)>& rewrite) {
  std::size_t next = 0;
  return rewriteFrom(body, next, rewrite);
}

std::size_t commonLoopCount(const Scope& a, const Scope& b) {
  const auto differ = std::ranges::mismatch(a.loopPositions, b.loopPositions).in1;
  return static_cast<std::size_t>(differ - a.loopPositions.begin());
}

std::vector<std::string> countersOf(const Scope& scope) {
  std::vector<std::string> counters;
  counters.reserve(scope.cursor.loops.size());
  for (const Loop* loop : scope.cursor.loops) counters.push_back(loop->counter);
  return counters;
}

Affine primed(const Affine& affine, const Scope& scope) {
  return affine.renamed([&](Symbol name) {
    const auto counts = [&](const Loop* loop) { return name == loop->counter; };
    return std::ranges::any_of(scope.cursor.loops, counts) ? name.primed() : name;
  });
}

Constraints iterationPairs(const Scope& a, const Scope& b) {
  Constraints pairs = a.cursor.domain;
  for (const Affine& constraint : b.cursor.domain) pairs.push_back(primed(constraint, b));
  return pairs;
}

Affine advanceOf(const Loop& loop) {
  const Symbol counter(loop.counter);
  return Affine::of(counter.primed()) - Affine::of(counter);
}

bool areApartByGcdTest(const Access& a, const Access& b, const Array& array) {
  if (a.indirect || b.indirect) return false;
  for (std::size_t d = 0; d < a.subscripts.size(); ++d) {
    std::int64_t divisor = 0;
    for (const Affine* subscript : {&a.subscripts[d], &b.subscripts[d]})
      for (const Affine::Term& term : subscript->terms()) divisor = std::gcd(divisor, term.factor);
    // The two meet where the second is from `least` to `most` steps after the first.
    std::int64_t least = 0;
    std::int64_t most = 0;
    if (const std::int64_t stride = array.strides[d]; stride != 0 && d + 1 == a.subscripts.size()) {
      if (stride < 0) continue;
      least = -((bytesOf(b.type) - 1) / stride);
      most = (bytesOf(a.type) - 1) / stride;
    }
    const std::int64_t steps = checkedAdd(b.subscripts[d].constant(), -a.subscripts[d].constant());
    const std::int64_t beyondLeast = checkedAdd(steps, -least);
    const std::int64_t nearest =
        divisor == 0 ? beyondLeast : ((beyondLeast % divisor) + divisor) % divisor;
    if (nearest < 0 || nearest > most - least) return true;
  }
  return false;
}

Constraints overlapOf(const Access& a, const Access& b, const Scope& scopeOfB, const Array& array) {
  Constraints overlap;
  const bool indirect = a.indirect || b.indirect;
  for (std::size_t d = 0; d < a.subscripts.size(); ++d) {
    const std::int64_t stride = array.strides[d];
    if (indirect && stride != 0) continue;
    const Affine other = primed(b.subscripts[d], scopeOfB);
    if (stride == 0 || d + 1 < a.subscripts.size()) {
      requireEqual(overlap, a.subscripts[d], other);
      continue;
    }
    const Affine distance = (other - a.subscripts[d]) * stride;
    overlap.push_back((distance + (bytesOf(b.type) - 1)).tightened());
    overlap.push_back((-distance + (bytesOf(a.type) - 1)).tightened());
  }
  return overlap;
}

} // namespace loopswap
