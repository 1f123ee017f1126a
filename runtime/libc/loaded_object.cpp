#include "runtime/libc/loaded_object.h"

#include <elf.h>

// A static program, into which winners may be linked, has no dynamic section.
#pragma weak _DYNAMIC

#ifdef __aarch64__
extern "C" unsigned long __getauxval(unsigned long type);
#endif

namespace loopswap::libc {
namespace {

/// Marks a version that only a reference to that very version may bind to.
constexpr ElfW(Versym) hiddenVersion = 0x8000;

template <class T> const T* after(const void* record, std::uint32_t bytes) {
  return bytes == 0 ? nullptr
                    : reinterpret_cast<const T*>(static_cast<const char*>(record) + bytes);
}

std::uint32_t gnuHashOf(const char* name) {
  std::uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  return hash;
}

/// An indirect function's symbol is a resolver, which picks the code for this processor.
void* resolve(std::uintptr_t resolver) {
#ifdef __aarch64__
  return reinterpret_cast<void* (*)(unsigned long)>(resolver)(__getauxval(AT_HWCAP));
#else
  return reinterpret_cast<void* (*)()>(resolver)();
#endif
}

} // namespace

LoadedObject::LoadedObject(const link_map& map)
    : map_(&map), symbols_(table<Symbol>(DT_SYMTAB)), strings_(table<char>(DT_STRTAB)),
      gnuHash_(table<std::uint32_t>(DT_GNU_HASH)), sysvHash_(table<std::uint32_t>(DT_HASH)),
      versions_(table<ElfW(Versym)>(DT_VERSYM)), definedVersions_(table<ElfW(Verdef)>(DT_VERDEF)),
      requiredVersions_(table<ElfW(Verneed)>(DT_VERNEED)) {}

LoadedObject LoadedObject::self() {
  for (const link_map* map = _r_debug.r_map; map; map = map->l_next)
    if (map->l_ld == _DYNAMIC) return LoadedObject(*map);
  return {};
}

LoadedObject LoadedObject::named(const char* soname) {
  for (const link_map* map = _r_debug.r_map; map; map = map->l_next) {
    LoadedObject object;
    object.map_ = map;
    if (const std::uintptr_t offset = object.value(DT_SONAME);
        offset != 0 && sameName(object.table<char>(DT_STRTAB) + offset, soname))
      return LoadedObject(*map);
  }
  return {};
}

LoadedObject LoadedObject::defining(const char* name, const LoadedObject& previous) {
  for (const link_map* map = previous ? previous.map_->l_next : _r_debug.r_map; map;
       map = map->l_next)
    if (const LoadedObject object(*map); object.definition(name)) return object;
  return {};
}

LoadedObject LoadedObject::importing(const char* name) {
  for (const link_map* map = _r_debug.r_map; map; map = map->l_next)
    if (const LoadedObject object(*map); object.imports(name)) return object;
  return {};
}

std::uintptr_t LoadedObject::value(ElfW(Sxword) tag) const {
  for (const ElfW(Dyn)* entry = map_->l_ld; entry && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

template <class Test>
const Symbol* LoadedObject::findHashed(const char* name, const Test& test) const {
  const auto matches = [&](std::uint32_t symbol) {
    return sameName(nameOf(symbol), name) && test(symbol);
  };
  if (!gnuHash_) {
    // Few objects have only the older table, so it serves just to count the symbols.
    for (std::uint32_t symbol = 1; sysvHash_ && symbol < sysvHash_[1]; ++symbol)
      if (matches(symbol)) return symbols_ + symbol;
    return nullptr;
  }
  const std::uint32_t bucketCount = gnuHash_[0];
  const std::uint32_t firstHashed = gnuHash_[1];
  const std::uint32_t* buckets = gnuHash_ + 4 + gnuHash_[2] * sizeof(ElfW(Addr)) / 4;
  const std::uint32_t hash = gnuHashOf(name);
  for (std::uint32_t symbol = bucketCount > 0 ? buckets[hash % bucketCount] : 0; symbol != 0;
       ++symbol) {
    // The lowest bit of a symbol's hash marks the end of its bucket.
    const std::uint32_t found = buckets[bucketCount + symbol - firstHashed];
    if ((found | 1) == (hash | 1) && matches(symbol)) return symbols_ + symbol;
    if ((found & 1) != 0) break;
  }
  return nullptr;
}

bool LoadedObject::hasVersion(std::uint32_t symbol, const char* version) const {
  if (!versions_) return true;
  if (!version) return (versions_[symbol] & hiddenVersion) == 0;
  for (const auto* defined = definedVersions_; defined;
       defined = after<ElfW(Verdef)>(defined, defined->vd_next))
    if (defined->vd_ndx == (versions_[symbol] & ~hiddenVersion))
      return sameName(strings_ + after<ElfW(Verdaux)>(defined, defined->vd_aux)->vda_name, version);
  return false;
}

const Symbol* LoadedObject::definition(const char* name, const char* version) const {
  return findHashed(name, [&](std::uint32_t symbol) {
    return symbols_[symbol].st_shndx != SHN_UNDEF && hasVersion(symbol, version);
  });
}

void* LoadedObject::function(const char* name, const char* version) const {
  const Symbol* symbol = definition(name, version);
  if (!symbol) return nullptr;
  const std::uintptr_t address = base() + symbol->st_value;
  if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC) return resolve(address);
  return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? reinterpret_cast<void*>(address) : nullptr;
}

bool LoadedObject::imports(const char* name) const {
  // Most imports come before the symbols that are hashed.
  for (std::uint32_t symbol = 1; gnuHash_ && symbol < gnuHash_[1]; ++symbol)
    if (sameName(nameOf(symbol), name)) return true;
  return findHashed(name, [&](std::uint32_t symbol) {
           return symbols_[symbol].st_shndx == SHN_UNDEF;
         }) != nullptr;
}

RequiredVersion LoadedObject::versionOf(std::uint32_t symbol) const {
  for (const auto* library = versions_ ? requiredVersions_ : nullptr; library;
       library = after<ElfW(Verneed)>(library, library->vn_next))
    for (const auto* version = after<ElfW(Vernaux)>(library, library->vn_aux); version;
         version = after<ElfW(Vernaux)>(version, version->vna_next))
      if (version->vna_other == versions_[symbol])
        return {strings_ + library->vn_file, strings_ + version->vna_name};
  return {};
}

} // namespace loopswap::libc
