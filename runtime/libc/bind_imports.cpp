// Binds every function that this library imports from glibc to glibc's own definition.
//
// The loader binds an import to the first definition in the process, so a program's own `send` or
// `malloc` would get our calls, whatever version we ask for. ELF has no way to say otherwise at
// link time. So before any other code of the library runs, this walks the library's relocations and
// applies them again. It keeps no list of names, and cannot call an import itself.
//
// A sanitizer must see every thread and allocation. It names its replacement for a function
// `__interceptor_NAME`, and such a definition is taken in place of glibc's.
#include "runtime/libc/loaded_object.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <array>
#include <span>

// The linker defines this as the address of the library's own ELF header.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace loopswap::libc {
namespace {

using Relocations = std::span<const ElfW(Rela)>;

/// Returns the new end, or `end` if there is no room.
char* append(char* to, char* end, const char* text) {
  while (to != end && (*to = *text++) != '\0') ++to;
  return to;
}

bool startsWith(const char* name, const char* prefix) {
  while (*prefix != '\0' && *name == *prefix) ++name, ++prefix;
  return *prefix == '\0';
}

bool onlyAccessesMemory(const char* name) {
  return startsWith(name, "mem") || startsWith(name, "str") || sameName(name, "bcmp");
}

class Binder {
public:
  explicit Binder(const LoadedObject& self) : self_(self) {}

  void bind(Relocations relocations) const {
    for (const ElfW(Rela) & relocation : relocations)
      if (void* function = functionFor(ELF64_R_SYM(relocation.r_info)))
        *reinterpret_cast<std::uintptr_t*>(self_.base() + relocation.r_offset) =
            reinterpret_cast<std::uintptr_t>(function) + relocation.r_addend;
  }

  /// Sets the protection of the pages that the loader made read-only after relocating them.
  [[nodiscard]] bool protectRelocated(int protection) const {
    const auto protect =
        reinterpret_cast<int (*)(std::uintptr_t, std::size_t, int)>(libc_.function("mprotect"));
    const auto auxiliary =
        reinterpret_cast<unsigned long (*)(unsigned long)>(libc_.function("getauxval"));
    if (!protect || !auxiliary) return false;
    const std::uintptr_t pageMask = -auxiliary(AT_PAGESZ);
    const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(
        reinterpret_cast<std::uintptr_t>(&__ehdr_start) + __ehdr_start.e_phoff);
    for (const ElfW(Phdr) & segment : std::span(segments, __ehdr_start.e_phnum)) {
      if (segment.p_type != PT_GNU_RELRO) continue;
      const std::uintptr_t start = self_.base() + segment.p_vaddr;
      const std::uintptr_t firstPage = start & pageMask;
      return protect(firstPage, ((start + segment.p_memsz) & pageMask) - firstPage, protection) ==
             0;
    }
    return true;
  }

private:
  /// Null for what is not a function of glibc's. A variable may have been copied into the
  /// executable, where only the loader's binding finds it.
  [[nodiscard]] void* functionFor(std::uint32_t symbol) const {
    const RequiredVersion version = self_.versionOf(symbol);
    if (!version.library) return nullptr;
    const bool inLibc = sameName(version.library, "libc.so.6");
    if (!inLibc && !sameName(version.library, "libm.so.6")) return nullptr;
    const char* name = self_.nameOf(symbol);
    if (void* interceptor = interceptorOf(name)) return interceptor;
    return (inLibc ? libc_ : libm_).function(name, version.name);
  }

  [[nodiscard]] void* interceptorOf(const char* name) const {
    if (!sanitizer_) return nullptr;
    // ThreadSanitizer sees our atomics only if this library was compiled for it. Otherwise it
    // would take the copies that they put in order for races.
    if (!instrumented_ && onlyAccessesMemory(name)) return nullptr;
    std::array<char, 128> prefixed; // Filled by `append`.
    char* const end = prefixed.data() + prefixed.size();
    if (append(append(prefixed.data(), end, "__interceptor_"), end, name) == end) return nullptr;
    for (LoadedObject object = sanitizer_; object;
         object = LoadedObject::defining(sanitizerMark, object))
      if (void* interceptor = object.function(prefixed.data())) return interceptor;
    return nullptr;
  }

  static constexpr const char* sanitizerMark = "__interceptor_malloc";

  const LoadedObject& self_;
  LoadedObject libc_ = LoadedObject::named("libc.so.6");
  LoadedObject libm_ = LoadedObject::named("libm.so.6");
  LoadedObject sanitizer_ = LoadedObject::defining(sanitizerMark);
  bool instrumented_ = sanitizer_ && (self_.imports("__tsan_init") || self_.imports("__asan_init"));
};

Relocations relocationsOf(const LoadedObject& object, ElfW(Sxword) table, ElfW(Sxword) bytes) {
  return {object.table<ElfW(Rela)>(table), object.value(bytes) / sizeof(ElfW(Rela))};
}

void bindImports() {
  // `dlmopen` puts a library in another list, where the program's definitions cannot reach it.
  const LoadedObject self = LoadedObject::self();
  if (!self) return;
  const Binder binder(self);
  if (!binder.protectRelocated(PROT_READ | PROT_WRITE)) return;
  binder.bind(relocationsOf(self, DT_JMPREL, DT_PLTRELSZ));
  // The relative relocations come first, and name no symbol.
  binder.bind(relocationsOf(self, DT_RELA, DT_RELASZ).subspan(self.value(DT_RELACOUNT)));
  static_cast<void>(binder.protectRelocated(PROT_READ));
}

// Priority 0 comes before even the C++ library's constructors.
[[gnu::used, gnu::section(".init_array.00000")]] void (*runFirst)() = bindImports;

} // namespace
} // namespace loopswap::libc
