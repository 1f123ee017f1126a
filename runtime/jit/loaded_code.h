#pragma once

#include "runtime/dispatch/hazard_slots.h"
#include "runtime/jit/linker.h"

#include <map>

namespace loopswap::jit {

/// Owns the code of all variants, and frees each only when no thread can be inside it.
class LoadedCode {
public:
  LoadedCode(Linker& linker, const dispatch::HazardSlots& hazardSlots)
      : linker_(linker), hazardSlots_(hazardSlots) {}

  /// Makes a variant runnable, and returns the size of its code. Throws std::runtime_error.
  std::size_t load(dispatch::Variant& variant, std::span<const std::uint8_t> object,
                   const std::string& name, std::span<const protocol::MathFunction> functions) {
    return keep(variant, linker_.link(object, name, functions));
  }

  /// The same, with code that is already linked.
  std::size_t keep(dispatch::Variant& variant, std::unique_ptr<Code> code) {
    bytes_ += footprint(*code);
    variant.entry = code->entry;
    return (live_[&variant] = std::move(code))->bytes;
  }

  /// Of a variant that is loaded.
  [[nodiscard]] std::uintptr_t startOf(const dispatch::Variant& variant) const {
    return live_.at(&variant)->start;
  }

  /// No call starts it after this. It cannot be loaded again.
  void withdraw(dispatch::Variant& variant) {
    variant.entry = nullptr;
    withdrawn_.insert(live_.extract(&variant));
  }

  void freeUnused() {
    std::erase_if(withdrawn_, [&](const auto& held) {
      if (hazardSlots_.inUse(*held.first)) return false;
      bytes_ -= footprint(*held.second);
      return true;
    });
  }

  [[nodiscard]] bool full() const { return bytes_ >= capBytes; }

private:
  static constexpr std::size_t capBytes = std::size_t{32} << 20;
  /// Code and constants each end in a page of their own.
  static std::size_t footprint(const Code& code) { return code.bytes + 8192; }

  Linker& linker_;
  const dispatch::HazardSlots& hazardSlots_;
  std::map<const dispatch::Variant*, std::unique_ptr<Code>> live_;
  std::map<const dispatch::Variant*, std::unique_ptr<Code>> withdrawn_;
  std::size_t bytes_ = 0;
};

} // namespace loopswap::jit
