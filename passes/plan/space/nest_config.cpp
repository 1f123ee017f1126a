#include "passes/plan/space/nest_config.h"

#include "passes/transform/schedule_builder.h"
#include "passes/tree/lanes.h"

#include <algorithm>

namespace loopswap {
namespace {

/// The loops that one nest's commands have made, which its later commands refer to.
struct NestState {
  const Nest& nest;
  const NestConfig& config;
  Names order;
  std::optional<LoopHandle> panels;
  std::map<std::string, LoopHandle> blocks;
  std::optional<LoopHandle> jammedCopies;

  /// The loops that a strip of `loop` enters; empty for all.
  [[nodiscard]] LoopHandles enteredBy(const std::string& loop) const {
    if (!config.ownLoopsOnly) return {};
    LoopHandles inside(std::ranges::find(order, loop) + 1, order.end());
    if (config.panelRows != 0 && loop == config.vectorLoop) inside.emplace_back(config.jamLoop);
    return inside;
  }

  /// Each block of a sum loads and stores it.
  [[nodiscard]] bool carriesBetweenBlocks(const NestAccess& use) const {
    return config.isBlocked(order.back()) && use.written && !usesVariable(use.access, order.back());
  }
};

/// An empty list stands for all the loops.
void unite(LoopHandles& into, const LoopHandles& more) {
  if (into.empty() || more.empty()) {
    into.clear();
    return;
  }
  for (const LoopHandle& loop : more)
    if (std::ranges::count(into, loop) == 0) into.push_back(loop);
}

/// Takes each step for all the nests before the next, so that nests which treat a shared loop alike
/// get one command for it.
class CommandWriter {
public:
  CommandWriter(const std::vector<ConfiguredNest>& nests, NameSupply names)
      : builder_(std::move(names)) {
    for (const auto& [nest, config] : nests) nests_.push_back({nest, config, config.orderIn(nest)});
  }

  std::optional<Schedule> write() && {
    using Self = CommandWriter;
    Schedule schedule;
    for (const auto step :
         {&Self::enable, &Self::reorder, &Self::cutPanels, &Self::cutBlocks, &Self::align,
          &Self::jam, &Self::vectorize, &Self::append, &Self::parallelize, &Self::arrangeData}) {
      madeInStep_.clear();
      for (NestState& nest : nests_) (this->*step)(nest);
      if (conflict_) return std::nullopt;
      std::ranges::move(builder_.take(), std::back_inserter(schedule));
    }
    return schedule;
  }

private:
  /// The command of this step that does the same to the same loop, whatever its numbers.
  template <typename Typed> Typed* earlier(const LoopHandle& loop) {
    for (Command& command : builder_.commands())
      if (auto* typed = std::get_if<Typed>(&command); typed != nullptr && typed->loop == loop)
        return typed;
    return nullptr;
  }

  void addOnce(Command command) {
    if (std::ranges::count(builder_.commands(), command) == 0) builder_.add(std::move(command));
  }

  /// For a command that a loop can take in one way only.
  void addSole(Command command) {
    const LoopHandle* loop = loopOf(command);
    conflict_ |=
        loop != nullptr && std::ranges::any_of(builder_.commands(), [&](auto& other) {
          return other.index() == command.index() && *loopOf(other) == *loop && other != command;
        });
    addOnce(std::move(command));
  }

  LoopHandle tile(const std::string& loop, std::int64_t size, const LoopHandles& past) {
    if (auto* shared = earlier<command::Tile>(loop)) {
      conflict_ |= shared->size != size;
      unite(shared->past, past);
      return madeInStep_.at(loop);
    }
    return madeInStep_[loop] = builder_.tile(loop, size, past);
  }

  void enable(NestState& state) {
    for (const Command& command : state.config.enablers) addOnce(command);
    for (const NestAccess& use : state.nest.accesses)
      if (state.carriesBetweenBlocks(use) && state.nest.homes.contains(use.access.array))
        addOnce(command::InPlace{use.access.array});
  }

  void reorder(NestState& state) {
    Names current = state.nest.counters();
    for (std::size_t depth = 0; depth < state.order.size(); ++depth) {
      if (current[depth] == state.order[depth]) continue;
      addOnce(command::Interchange{current[depth], state.order[depth]});
      const auto moved = std::ranges::find(current, state.order[depth]);
      std::rotate(current.begin() + static_cast<std::ptrdiff_t>(depth), moved, moved + 1);
    }
  }

  void cutPanels(NestState& state) {
    const NestConfig& config = state.config;
    if (config.panelRows != 0)
      state.panels = tile(config.jamLoop, config.panelRows, {config.vectorLoop});
  }

  void cutBlocks(NestState& state) {
    for (const auto& [loop, size] : state.config.blocks) {
      const LoopHandle blocks = state.blocks[loop] = tile(loop, size, {});
      if (loop != state.config.blockAnchor)
        addOnce(command::Interchange{state.config.blockAnchor, blocks});
    }
  }

  void align(NestState& state) {
    const std::int64_t count = state.nest.loop(state.order.back()).unalignedIterations;
    if (state.config.aligns && count != 0) addSole(command::Peel{state.order.back(), count});
  }

  void jam(NestState& state) {
    const NestConfig& config = state.config;
    if (config.jam <= 1) return;
    const LoopHandles past = state.enteredBy(config.jamLoop);
    if (auto* shared = earlier<command::Jam>(config.jamLoop)) {
      conflict_ |= shared->factor != config.jam;
      unite(shared->past, past);
    } else {
      madeInStep_[config.jamLoop] = builder_.jam(config.jamLoop, config.jam, past);
    }
    state.jammedCopies = madeInStep_.at(config.jamLoop);
  }

  void vectorize(NestState& state) {
    const NestConfig& config = state.config;
    if (config.vectorLoop.empty()) return;
    const auto& [width, vectors, maskedTail] = config.shape;
    addSole(command::Vectorize{config.vectorLoop, width,
                               vectors > 1 ? std::optional(vectors) : std::nullopt, maskedTail,
                               state.enteredBy(config.vectorLoop)});
  }

  void append(NestState& state) {
    for (const Command& command : state.config.appended) addSole(command);
  }

  void parallelize(NestState& state) {
    const auto& [counter, overTiles] = state.config.parallel;
    if (counter.empty()) return;
    if (!overTiles)
      addSole(command::Parallel{counter, state.config.grain});
    else if (state.panels && counter == state.config.jamLoop)
      addSole(command::Parallel{*state.panels, state.config.grain});
    else if (state.blocks.contains(counter))
      addSole(command::Parallel{state.blocks.at(counter), state.config.grain});
    else
      conflict_ = true; // A knob has removed the blocks that the threads shared out.
  }

  void packOperand(const NestState& state, const Access& access) {
    const NestConfig& config = state.config;
    const std::string& array = access.array;
    if (config.vectorLoop.empty() || !usesVariable(access, config.vectorLoop)) {
      if (config.packsRows && state.jammedCopies && usesVariable(access, config.jamLoop))
        addOnce(command::Pack{array, state.panels.value_or(config.jamLoop), state.jammedCopies});
    } else if (config.packing == Packing::Whole) {
      addOnce(command::Pack{array});
    } else if (config.packing == Packing::Blocks) {
      addOnce(command::Pack{array, state.blocks.at(config.blocks.back().loop)});
    } else if (config.packing == Packing::Panels) {
      addOnce(command::Pack{array, config.vectorLoop});
      if (config.packsEdges && state.panels && !state.nest.loop(config.vectorLoop).constantTrips)
        addOnce(command::Pack{array, state.panels});
    }
  }

  /// The operations of a block must wait for the load of its sums.
  void prefetchCarriedSums(const NestState& state) {
    for (const NestAccess& use : state.nest.accesses) {
      const auto home = state.nest.homes.find(use.access.array);
      if (state.carriesBetweenBlocks(use) && (use.inMemory || home != state.nest.homes.end()))
        addOnce(command::Prefetch{use.inMemory ? use.access.array : home->second,
                                  state.config.vectorLoop, 1});
    }
  }

  void arrangeData(NestState& state) {
    const NestConfig& config = state.config;
    if (config.packing == Packing::Blocks && config.blocks.empty()) {
      conflict_ = true; // A knob has removed the blocks that were packed.
      return;
    }
    for (const NestAccess& use : state.nest.accesses) {
      if (!use.inMemory) continue;
      if (!use.written && usesVariable(use.access, state.order.back()))
        packOperand(state, use.access);
      else if (use.written && config.streams && usesVariable(use.access, config.vectorLoop))
        addOnce(command::Stream{use.access.array});
    }
    if (!config.streams)
      for (const std::string& array : config.prefetched)
        addOnce(command::Prefetch{array, state.order.back(), prefetchDistance});
    if (config.packing == Packing::Blocks) prefetchCarriedSums(state);
  }

  ScheduleBuilder builder_;
  std::vector<NestState> nests_;
  /// For each loop that this step has tiled or jammed, the loop that this made.
  std::map<std::string, LoopHandle> madeInStep_;
  bool conflict_ = false;
};

} // namespace

bool NestConfig::isBlocked(const std::string& loop) const {
  return std::ranges::count(blocks, loop, &CacheBlock::loop) != 0;
}

bool NestConfig::isUnrolled(const std::string& loop) const {
  return std::ranges::any_of(appended, [&](const Command& command) {
    return std::holds_alternative<command::Unroll>(command) && loopOf(command)->counter == loop;
  });
}

NestConfig::Moves NestConfig::movesIn(const Nest& nest) const {
  return {orderIn(nest), jam > 1 ? jamLoop : "", vectorLoop, parallel};
}

void NestConfig::takeLanesOf(const NestConfig& other) {
  jam = other.jam;
  shape = other.shape;
  aligns = other.aligns;
  if (panelRows != 0 && other.panelRows != 0) panelRows = other.panelRows;
}

std::optional<Schedule> commandsFor(const std::vector<ConfiguredNest>& nests, NameSupply names) {
  return CommandWriter(nests, std::move(names)).write();
}

} // namespace loopswap
