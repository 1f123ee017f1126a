// Reads the dynamic symbol tables of loaded ELF objects, as the dynamic loader does. `dlsym` will
// not do: it allocates from the application's heap whenever a name is missing, and it is itself an
// import. Nothing here calls any function outside this library.
#pragma once

#include <link.h>

#include <cstdint>

namespace loopswap::libc {

using Symbol = ElfW(Sym);

/// A symbol version that an object requires, and the library that it requires it of.
struct RequiredVersion {
  const char* library = nullptr;
  const char* name = nullptr;
};

class LoadedObject {
public:
  /// One that defines nothing.
  constexpr LoadedObject() = default;
  explicit LoadedObject(const link_map& map);

  /// These search the loader's list of objects without a lock, so they are for constructors only.
  /// The result is empty if there is no such object.
  static LoadedObject self();
  static LoadedObject named(const char* soname);
  /// The first in the loader's order, or the first after `previous`.
  static LoadedObject defining(const char* name) { return defining(name, {}); }
  static LoadedObject defining(const char* name, const LoadedObject& previous);
  static LoadedObject importing(const char* name);

  explicit operator bool() const { return map_ != nullptr; }
  bool operator==(const LoadedObject& other) const { return map_ == other.map_; }

  /// Without a version, the default one. Null if this object does not define the name.
  [[nodiscard]] const Symbol* definition(const char* name, const char* version = nullptr) const;
  /// The code that a call would reach. Null unless this object defines such a function.
  [[nodiscard]] void* function(const char* name, const char* version = nullptr) const;
  [[nodiscard]] bool imports(const char* name) const;

  [[nodiscard]] std::uintptr_t base() const { return map_->l_addr; }
  [[nodiscard]] const char* nameOf(std::uint32_t symbol) const {
    return strings_ + symbols_[symbol].st_name;
  }
  [[nodiscard]] RequiredVersion versionOf(std::uint32_t symbol) const;
  /// The value of an entry of the dynamic section, or 0.
  [[nodiscard]] std::uintptr_t value(ElfW(Sxword) tag) const;
  /// What an entry of the dynamic section points to, or null.
  template <class T> [[nodiscard]] const T* table(ElfW(Sxword) tag) const {
    // The loader adds the base address to some entries, and not to others.
    const std::uintptr_t address = value(tag);
    return reinterpret_cast<const T*>(address != 0 && address < base() ? base() + address
                                                                       : address);
  }

private:
  [[nodiscard]] bool hasVersion(std::uint32_t symbol, const char* version) const;
  template <class Test> const Symbol* findHashed(const char* name, const Test& test) const;

  const link_map* map_ = nullptr;
  const Symbol* symbols_ = nullptr;
  const char* strings_ = nullptr;
  const std::uint32_t* gnuHash_ = nullptr;
  const std::uint32_t* sysvHash_ = nullptr;
  const ElfW(Versym) * versions_ = nullptr;
  const ElfW(Verdef) * definedVersions_ = nullptr;
  const ElfW(Verneed) * requiredVersions_ = nullptr;
};

inline bool sameName(const char* one, const char* other) {
  for (; *one == *other; ++one, ++other)
    if (*one == '\0') return true;
  return false;
}

} // namespace loopswap::libc
