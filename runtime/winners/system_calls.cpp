// The dispatcher of winners is linked into the application, where a call of `mmap` would reach a
// function of the application's that has this name. The build renames each such call, and these
// are the functions that it then reaches. They leave errno alone.
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

extern "C" unsigned long __getauxval(unsigned long type);

namespace {

long systemCall(long number, const void* address, std::size_t bytes, long third = 0,
                long fourth = 0, long fifth = 0, long sixth = 0) {
#ifdef __x86_64__
  register long r10 asm("r10") = fourth;
  register long r8 asm("r8") = fifth;
  register long r9 asm("r9") = sixth;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(address), "S"(bytes), "d"(third), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#else
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = reinterpret_cast<long>(address);
  register std::size_t x1 asm("x1") = bytes;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  register long x4 asm("x4") = fifth;
  register long x5 asm("x5") = sixth;
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
#endif
}

} // namespace

extern "C" {

void* mmap(void* address, std::size_t bytes, int protection, int flags, int file,
           off_t offset) noexcept {
  const long result = systemCall(SYS_mmap, address, bytes, protection, flags, file, offset);
  return reinterpret_cast<void*>(result < 0 ? -1 : result);
}

int munmap(void* address, std::size_t bytes) noexcept {
  return static_cast<int>(systemCall(SYS_munmap, address, bytes));
}

int madvise(void* address, std::size_t bytes, int advice) noexcept {
  return static_cast<int>(systemCall(SYS_madvise, address, bytes, advice));
}

int mprotect(void* address, std::size_t bytes, int protection) noexcept {
  return static_cast<int>(systemCall(SYS_mprotect, address, bytes, protection));
}

char* secure_getenv(const char* name) noexcept {
  if (__getauxval(AT_SECURE) != 0) return nullptr;
  const std::size_t length = std::strlen(name);
  for (char** variable = __environ; variable && *variable; ++variable)
    if (std::strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
      return *variable + length + 1;
  return nullptr;
}
}
