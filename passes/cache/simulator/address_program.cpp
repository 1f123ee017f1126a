#include "passes/cache/simulator/address_program.h"

#include "passes/cache/counter_scope.h"
#include "passes/tree/walk.h"

#include <cmath>

namespace loopswap::model {
namespace {

/// Beyond this a lane loop stays a loop.
constexpr std::int64_t mostLanes = 256;
/// Arrays whose addresses are unknown are put above all real addresses.
constexpr std::uint64_t addressSpaceBytes = std::uint64_t{1} << 48U;
/// The runtime's scratch arrays follow each other, each on a cache line of its own.
constexpr double scratchAlignment = 64;
/// Other such arrays lie too far apart to overlap, and an odd number of lines more, so that they
/// start in different sets.
constexpr double unknownArraySpacing = 0x1p42 + (64 * 0x9e37);

bool onlyStatements(const Body& body) {
  return std::ranges::all_of(body, [](const NodePtr& node) {
    return node->statement() != nullptr || node->prefetch() != nullptr;
  });
}

class AddressProgramBuilder {
public:
  AddressProgramBuilder(const Tree& tree, std::span<const protocol::Word> inputs)
      : tree_(tree), parameters_(parametersOf(tree, inputs)), scope_(parameters_),
        bases_(baseAddresses(tree, inputs)) {}

  AddressProgram build() && {
    addBody(tree_.body, program_.steps);
    return std::move(program_);
  }

private:
  void addBody(const Body& body, std::vector<AddressStep>& steps) {
    for (const NodePtr& node : body) {
      if (const Statement* statement = node->statement())
        for (const Access* access : accessesOf(*statement))
          addStream(offsetOf(*access), *access, statement->line, 1, steps);
      if (const Loop* loop = node->loop()) addLoop(*loop, steps);
      if (const Guarded* guarded = node->guarded()) {
        const CounterScope::Mark outside = scope_.mark();
        scope_.assume(guarded->conditions);
        addNested(AddressStep::Kind::Guard, outside, guarded->body, steps);
      }
    }
  }

  void addLoop(const Loop& loop, std::vector<AddressStep>& steps) {
    const CounterScope::Mark outside = scope_.mark();
    const std::optional<Span> lanes = isLaneLoop(loop) ? constantIterationsOf(loop) : std::nullopt;
    if (!lanes || lanes->count() > mostLanes) {
      scope_.enter(loop);
      addNested(AddressStep::Kind::Loop, outside, loop.body, steps);
    } else if (loop.kind == LoopKind::Vector && onlyStatements(loop.body)) {
      for (const NodePtr& node : loop.body)
        if (const Statement* statement = node->statement())
          for (const Access* access : accessesOf(*statement))
            addVector(loop, *lanes, *access, statement->line, steps);
    } else {
      for (std::int64_t lane = lanes->first; lane <= lanes->last; ++lane) {
        scope_.fix(loop, static_cast<double>(lane));
        addBody(loop.body, steps);
        scope_.restore(outside);
      }
    }
  }

  /// Finishes a loop or guard that the scope has entered.
  void addNested(AddressStep::Kind kind, const CounterScope::Mark& outside, const Body& body,
                 std::vector<AddressStep>& steps) {
    const auto added = scope_.constraints().subspan(outside.constraints);
    AddressStep step{kind, {added.begin(), added.end()}, {}, program_.blocks.size()};
    if (kind == AddressStep::Kind::Guard)
      std::erase_if(step.constraints, [&](const Linear& condition) {
        return condition.over(scope_.hulls()).first >= 0;
      });
    if (kind == AddressStep::Kind::Guard && step.constraints.empty()) {
      scope_.restore(outside);
      addBody(body, steps);
      return;
    }
    const auto canHold = [&](const Linear& c) { return c.over(scope_.hulls()).last >= 0; };
    if (std::ranges::all_of(step.constraints, canHold)) addBody(body, step.children);
    scope_.restore(outside);
    step.endBlock = program_.blocks.size();
    if (!step.children.empty()) steps.push_back(std::move(step));
  }

  void addVector(const Loop& loop, Span lanes, const Access& access, std::uint32_t line,
                 std::vector<AddressStep>& steps) {
    const auto inLane = [&](std::int64_t lane) {
      const CounterScope::Mark outside = scope_.mark();
      scope_.fix(loop, static_cast<double>(lane));
      ResolvedAffine offset = offsetOf(access);
      scope_.restore(outside);
      return offset;
    };
    const ResolvedAffine first = inLane(lanes.first);
    const ResolvedAffine last = inLane(lanes.last);
    const double distance = last.bytes.constant - first.bytes.constant;
    if (std::abs(distance) == static_cast<double>(bytesOf(access.type) * (lanes.count() - 1))) {
      addStream(distance < 0 ? last : first, access, line, lanes.count(), steps);
      return;
    }
    for (std::int64_t lane = lanes.first; lane <= lanes.last; ++lane)
      addStream(inLane(lane), access, line, 1, steps);
  }

  void addStream(const ResolvedAffine& offset, const Access& access, std::uint32_t line,
                 std::int64_t lanes, std::vector<AddressStep>& steps) {
    if (steps.empty() || steps.back().kind != AddressStep::Kind::Block) {
      const std::size_t index = program_.blocks.size();
      steps.push_back({.firstBlock = index, .endBlock = index + 1});
      program_.blocks.push_back({scope_.domain(), scope_.hulls()});
      program_.depth = std::max(program_.depth, scope_.depth());
    }
    AccessBlock& block = program_.blocks[steps.back().firstBlock];
    Stream stream{offset.bytes, static_cast<std::uint32_t>(bytesOf(access.type) * lanes)};
    stream.address.constant += bases_.at(access.array);
    const auto isTwin = [&](const Stream& other) {
      return other.bytes == stream.bytes && other.address == stream.address;
    };
    if (std::ranges::any_of(block.streams, isTwin)) return;
    stream.array = placeAmong(program_.arrays, line, access.array);
    block.streams.push_back(std::move(stream));
    if (offset.guessed || tree_.array(access.array).storage == Storage::Rows)
      ++block.guessedStreams;
  }

  /// A non-temporal store goes around the caches.
  [[nodiscard]] std::vector<const Access*> accessesOf(const Statement& statement) const {
    std::vector<const Access*> accesses = readsOf(statement);
    if (!statement.nonTemporal) accesses.push_back(&statement.target);
    std::erase_if(accesses,
                  [&](const Access* access) { return !isInMemory(tree_.array(access->array)); });
    return accesses;
  }

  [[nodiscard]] ResolvedAffine offsetOf(const Access& access) const {
    return scope_.offsetOf(access, tree_.array(access.array));
  }

  const Tree& tree_;
  Valuation parameters_;
  CounterScope scope_;
  std::map<std::string_view, double> bases_;
  AddressProgram program_;
};

} // namespace

std::map<std::string_view, double> baseAddresses(const Tree& tree,
                                                 std::span<const protocol::Word> inputs) {
  std::map<std::string_view, double> bases;
  auto spare = static_cast<double>(addressSpaceBytes);
  for (const auto& [name, array] : tree.arrays) {
    const bool known = array.storage == Storage::Memory && array.input < inputs.size();
    // Without a pointer's tag, so that a double holds the address exactly.
    bases[name] = known ? static_cast<double>(inputs[array.input] % addressSpaceBytes) : spare;
    if (known) continue;
    spare += array.storage == Storage::Scratch
                 ? scratchAlignment * std::ceil(static_cast<double>(array.bytes) / scratchAlignment)
                 : unknownArraySpacing;
  }
  return bases;
}

AddressProgram addressProgram(const Tree& tree, std::span<const protocol::Word> inputs) {
  return AddressProgramBuilder(tree, inputs).build();
}

} // namespace loopswap::model
