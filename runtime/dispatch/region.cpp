#include "runtime/dispatch/region.h"

#include "protocol/bitcode_pack.h"

#include <link.h>

#include <algorithm>
#include <cstring>

namespace loopswap::dispatch {
namespace {

using protocol::InputRole;

/// An input with no more values than this is a mode flag or a choice among a few grids.
constexpr std::size_t fewValues = 4;

/// Entries that differ only in sizes of at most this use, and how many of them a table may have.
struct Likeness {
  protocol::SizeUse use;
  std::size_t mostEntries;
};
/// Two offsets may be the halves of a double buffer, and a few limits the edges of a blocked loop.
constexpr std::array likenesses{Likeness{protocol::SizeUse::Shifts, 2},
                                Likeness{protocol::SizeUse::Limits, 6}};

bool holds(const dl_phdr_info& library, const void* address, std::size_t bytes) {
  const auto offset = reinterpret_cast<std::uintptr_t>(address) - library.dlpi_addr;
  return std::ranges::any_of(std::span(library.dlpi_phdr, library.dlpi_phnum), [&](auto& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) && offset >= segment.p_vaddr &&
           offset + bytes <= segment.p_vaddr + segment.p_memsz;
  });
}

bool callsAlike(const Preloaded& offer, const Region& region) {
  for (const protocol::MathFunction& own : region.mathFunctions())
    for (const protocol::MathFunction& linked : offer.imports)
      if (std::strcmp(own.name, linked.name) == 0 && own.address != linked.address) return false;
  return true;
}

/// Call before any other thread can see the sizes.
void startOnPreloaded(Sizes& sizes, const Region& region) {
  Preloaded* offer = region.preloaded ? region.preloaded->load() : nullptr;
  for (; offer; offer = offer->older) {
    if (!std::ranges::equal(offer->regionHash, region.descriptor.contentHash) ||
        offer->inputCount != region.descriptor.inputCount || offer->fastMath != region.fastMath ||
        !std::ranges::equal(offer->inputs, sizes.inputs) ||
        !std::ranges::equal(offer->values, std::span(sizes.values, sizes.inputs.size())) ||
        !callsAlike(*offer, region) || offer->taken.exchange(true))
      continue;
    Shape& shape = sizes.first;
    shape.preloaded = offer;
    shape.contract = &offer->contract;
    if (offer->variant.id != 0) shape.incumbent = &offer->variant;
    return;
  }
}

void copyInputNames(const protocol::RegionDescriptor& source, const char** names, Arena& arena) {
  const auto* packed = reinterpret_cast<const char*>(source.inputNames);
  for (std::uint32_t input = 0; input < source.inputCount; ++input)
    if (source.abiVersion == protocol::packedRegionAbiVersion) {
      names[input] = arena.copy(packed);
      packed += std::strlen(packed) + 1;
    } else {
      names[input] = arena.copy(source.inputNames ? source.inputNames[input] : nullptr);
    }
}

/// Its regions share one copy. Null if memory ran out.
const std::uint8_t* copyPack(const std::uint8_t* source, Arena& arena) {
  auto& pack = *reinterpret_cast<protocol::BitcodePack*>(const_cast<std::uint8_t*>(source));
  const std::atomic_ref shared(pack.runtimeState);
  if (!shared.load()) {
    auto* copy = arena.make<protocol::BitcodePack>();
    const std::uint8_t* bytes = arena.copy(pack.bytes, pack.size);
    if (!copy || !bytes) return nullptr;
    *copy = {bytes, pack.size, nullptr};
    shared.store(copy);
  }
  return static_cast<const std::uint8_t*>(shared.load());
}

} // namespace

Sizes* ShapeTable::intern(const Word* frame, Region& region, Arena& arena,
                          std::size_t capacity) noexcept {
  for (ShapeTable* table = this; table; table = table->wider_.load(std::memory_order_acquire))
    if (Sizes* sizes = table->internHere(frame, region, arena, capacity)) return sizes;
  return nullptr;
}

std::size_t ShapeTable::firstBucketOf(const Word* frame) const noexcept {
  Word hash = 0;
  for (const std::uint32_t input : folded) hash = (hash + frame[input]) * 0x9e3779b97f4a7c15U;
  return hash >> 58;
}

bool ShapeTable::serves(const Word* frame) const noexcept {
  for (const ShapeTable* table = this; table; table = table->wider_.load()) {
    const std::size_t first = table->firstBucketOf(frame);
    for (std::size_t probe = 0; probe < buckets_.size(); ++probe) {
      const Sizes* sizes = table->buckets_[(first + probe) % buckets_.size()].load();
      if (!sizes) break;
      if (sizes->match(frame)) return true;
    }
  }
  return false;
}

Sizes* ShapeTable::internHere(const Word* frame, Region& region, Arena& arena,
                              std::size_t capacity) noexcept {
  const ShapeTable* wider = wider_.load(std::memory_order_acquire);
  const auto isTakenOver = [&] { return wider && wider->takesOver_ && wider->serves(frame); };
  const std::size_t first = firstBucketOf(frame);
  for (std::size_t probe = 0; probe < buckets_.size(); ++probe) {
    std::atomic<Sizes*>& bucket = buckets_[(first + probe) % buckets_.size()];
    Sizes* found = bucket.load(std::memory_order_acquire);
    if (!found) {
      if (count_.load() >= capacity) break;
      if (isTakenOver() || widenIfAlike(frame, region, arena)) return nullptr;
      Sizes* fresh = makeSizes(frame, region, arena);
      if (!fresh) return nullptr;
      if (bucket.compare_exchange_strong(found, fresh)) {
        ++count_;
        return fresh;
      }
    }
    if (!found->match(frame)) continue;
    return found->isBeingTuned() || !isTakenOver() ? found : nullptr;
  }
  if (!wider) widenBecauseFull(arena);
  return nullptr;
}

Sizes* ShapeTable::makeSizes(const Word* frame, Region& region, Arena& arena) const noexcept {
  auto* fresh = arena.make<Sizes>();
  auto* values = arena.make<Word>(folded.size());
  if (!fresh || !values) return nullptr;
  std::ranges::transform(folded, values, [&](std::uint32_t input) { return frame[input]; });
  fresh->inputs = folded;
  fresh->values = values;
  fresh->first.region = &region;
  fresh->first.sizes = fresh;
  startOnPreloaded(*fresh, region);
  return fresh;
}

/// `keeps` says of each position in `folded` whether the wider table folds it too.
template <typename Keeps>
void ShapeTable::widen(Arena& arena, bool takesOver, const Keeps& keeps) noexcept {
  if (wider_.load()) return;
  auto* fresh = arena.make<ShapeTable>();
  auto* kept = arena.make<std::uint32_t>(folded.size());
  if (!fresh || !kept) return;
  std::size_t count = 0;
  for (std::size_t position = 0; position < folded.size(); ++position)
    if (keeps(position)) kept[count++] = folded[position];
  fresh->folded = {kept, count};
  fresh->takesOver_ = takesOver;
  ShapeTable* none = nullptr;
  wider_.compare_exchange_strong(none, fresh);
}

bool ShapeTable::widenIfAlike(const Word* frame, const Region& region, Arena& arena) noexcept {
  const protocol::SizeUse* uses = region.descriptor.sizeUses;
  if (!uses) return false;
  for (const Likeness& likeness : likenesses) {
    std::array<const Sizes*, 2 * maxCapacity> alike{};
    std::size_t count = 0;
    for (const auto& bucket : buckets_) {
      const Sizes* sizes = bucket.load();
      for (std::size_t i = 0; sizes && i < folded.size(); ++i)
        if (sizes->values[i] != frame[folded[i]] && uses[folded[i]] > likeness.use) sizes = nullptr;
      // Another thread may just have added these very sizes.
      if (sizes && !sizes->match(frame)) alike[count++] = sizes;
    }
    if (count < likeness.mostEntries) continue;
    widen(arena, /*takesOver=*/true, [&](std::size_t position) {
      return std::all_of(alike.data(), alike.data() + count, [&](const Sizes* sizes) {
        return sizes->values[position] == frame[folded[position]];
      });
    });
    return true;
  }
  return false;
}

std::size_t ShapeTable::distinctValues(std::size_t position) const noexcept {
  std::array<Word, 2 * maxCapacity> values{};
  Word* end = values.data();
  for (const auto& bucket : buckets_)
    if (const Sizes* sizes = bucket.load()) *end++ = sizes->values[position];
  std::sort(values.data(), end);
  return std::unique(values.data(), end) - values.data();
}

void ShapeTable::widenBecauseFull(Arena& arena) noexcept {
  if (folded.empty()) return;
  std::size_t most = 0;
  for (std::size_t i = 0; i < folded.size(); ++i) most = std::max(most, distinctValues(i));
  widen(arena, /*takesOver=*/false, [&](std::size_t position) {
    return distinctValues(position) < std::min(most, fewValues + 1);
  });
}

Region* Region::make(protocol::RegionSlot& slot, Arena& arena) noexcept {
  const protocol::RegionDescriptor& source = *slot.descriptor;
  auto* region = arena.make<Region>();
  const auto* roles = arena.copy(source.inputRoles, source.inputCount);
  auto* names = arena.make<const char*>(source.inputCount);
  auto* folded = arena.make<std::uint32_t>(source.inputCount);
  auto* functions = arena.copy(source.mathFunctions, source.mathFunctionCount);
  if (!region || !roles || !names || !folded || !functions) return nullptr;
  for (protocol::MathFunction& function : std::span(functions, source.mathFunctionCount))
    if (function.name = arena.copy(function.name, std::strlen(function.name) + 1); !function.name)
      return nullptr;

  copyInputNames(source, names, arena);
  std::size_t foldedCount = 0;
  for (std::uint32_t input = 0; input < source.inputCount; ++input) {
    if (roles[input] == InputRole::Size) folded[foldedCount++] = input;
    region->hasBounds |= roles[input] == InputRole::Bound;
  }
  region->slot = &slot;
  region->table.folded = {folded, foldedCount};
  std::memcpy(&region->descriptor, &source, offsetof(protocol::RegionDescriptor, sizeUses));
  if ((source.flags & protocol::HasSizeUses) != 0)
    region->descriptor.sizeUses = arena.copy(source.sizeUses, source.inputCount);
  if ((source.flags & protocol::HasInnerPlaces) != 0)
    region->descriptor.innerPlaces = arena.copy(source.innerPlaces);
  if ((source.flags & protocol::IsRun) != 0)
    region->runLines = reinterpret_cast<const protocol::RunDescriptor&>(source).lines;
  region->descriptor.kernel = arena.copy(source.kernel);
  region->descriptor.file = arena.copy(source.file);
  region->descriptor.inputRoles = roles;
  region->descriptor.inputNames = names;
  region->descriptor.mathFunctions = functions;
  region->descriptor.bitcode = nullptr;
  return region;
}

bool Region::copyBitcode(Arena& arena) noexcept {
  if (bitcode.load()) return true;
  const std::uint8_t* source = slot->descriptor->bitcode;
  const std::uint8_t* copied = descriptor.abiVersion == protocol::packedRegionAbiVersion
                                   ? copyPack(source, arena)
                                   : arena.copy(source, descriptor.bitcodeSize);
  if (copied) bitcode.store(copied);
  return copied != nullptr;
}

void Region::endBackOff() {
  if (!backedOff.load() || !backedOff.exchange(false)) return;
  // No library is unmapped while the loader is running this callback.
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* self) {
        protocol::RegionSlot* slot = static_cast<Region*>(self)->slot;
        if (!holds(*library, slot, offsetof(protocol::RegionSlot, outer))) return 0;
        if (std::atomic_ref(slot->runtimeState).load() == self)
          std::atomic_ref(slot->armed).store(1);
        return 1;
      },
      this);
}

Shape* appendShape(Shape& last, Arena& arena) noexcept {
  auto* fresh = arena.make<Shape>();
  if (!fresh) return nullptr;
  fresh->region = last.region;
  fresh->sizes = last.sizes;
  Shape* other = nullptr;
  return last.next.compare_exchange_strong(other, fresh) ? fresh : other;
}

} // namespace loopswap::dispatch
