#include "passes/transform/loop_editing.h"
#include "passes/transform/staging.h"
#include "passes/transform/storage.h"
#include "passes/tree/lanes.h"

#include <algorithm>

namespace loopswap {
namespace {

class Packer {
public:
  Packer(const Tree& tree, std::string array, std::string lanes)
      : tree_(tree), result_(tree), names_(tree), array_(std::move(array)),
        lanes_(std::move(lanes)) {}

  Tree packAt(const std::string& loop) && {
    const Cursor start{.domain = tree_.assumptions};
    result_.body = loop.empty() ? packAhead(tree_.body, start) : descend(tree_.body, start, loop);
    if (result_.arrays.size() == tree_.arrays.size())
      refuse("no read of " + array_ + " there is in lanes, repeated, and safe from its stores");
    return std::move(result_);
  }

private:
  Body descend(const Body& body, const Cursor& cursor, const std::string& counter) {
    Body result;
    for (const NodePtr& node : body) {
      if (!containsLoop({node}, counter)) {
        result.push_back(node);
        continue;
      }
      const Loop* loop = node->loop();
      const Cursor inner = loop != nullptr ? cursor.inside(*loop) : cursor.inside(*node->guarded());
      const bool arrived = loop != nullptr && loop->counter == counter && !isLaneLoop(*loop);
      result.push_back(withBody(node, arrived ? packAhead(loop->body, inner)
                                              : descend(bodyOf(*node), inner, counter)));
    }
    return result;
  }

  [[nodiscard]] bool isWanted(const Reference& read, const References& references) const {
    if (read.writes || read.access->array != array_ || read.statement == nullptr ||
        read.statement->predicate || read.statement->id < 0)
      return false;
    bool inLanes = false;
    bool repeated = false;
    for (const Loop* loop : references.scopeOf(read).cursor.loops) {
      const bool used = usesVariable(*read.access, loop->counter);
      inLanes |=
          used && (lanes_.empty() ? loop->kind == LoopKind::Vector : loop->counter == lanes_);
      repeated |= !used && !isLaneLoop(*loop);
    }
    return inLanes && repeated;
  }

  Body packAhead(const Body& body, const Cursor& cursor) {
    const References references = collectReferences(body, cursor.domain);
    std::vector<Stage> stages;
    for (const Reference& read : references.all) {
      const auto takes = [&](Stage& stage) { return join(stage, read, references); };
      if (!isWanted(read, references) || std::ranges::any_of(stages, takes)) continue;
      std::optional<Stage> stage = stageFor(read, indexLoopsOf(read, references), references);
      if (stage && !isDisturbed(*stage, false, references, tree_))
        stages.push_back(std::move(*stage));
    }
    Body result;
    std::vector<std::pair<Stage, Buffer>> packed;
    for (const Stage& stage : stages) {
      std::optional<Buffer> buffer =
          bufferFor(stage, Storage::Scratch, names_.fresh(array_ + ".p"));
      if (!buffer || buffer->array.bytes > maxScratchBytes) continue;
      buffer->array.perThread = std::ranges::any_of(
          cursor.loops, [](const Loop* loop) { return loop->kind == LoopKind::Parallel; });
      result_.arrays[buffer->cell.array] = buffer->array;
      append(result, forEachCell(stage, buffer->cell, makeLoad(stage.cells), cursor.domain));
      packed.emplace_back(stage, *buffer);
    }
    append(result, redirect(body, packed));
    return result;
  }

  const Tree& tree_;
  Tree result_;
  NameSupply names_;
  std::string array_;
  std::string lanes_;
};

} // namespace

Tree pack(const Tree& tree, const std::string& array, const std::string& loop,
          const std::string& lanes) {
  return Packer(tree, array, lanes).packAt(loop);
}

} // namespace loopswap
