// This folder keeps the runtime apart from the application's symbols. As the library loads, it
// binds its imports to glibc's own definitions (bind_imports.cpp), so that it never calls a
// function that the application has defined under the same name. It has its own heap and
// thread-local storage.
//
// This header tells what the process had when this library was loaded: its system libraries, and
// its allocator.
//
// The library's own `malloc` is always glibc's. But glibc calls the application's from `dlopen`,
// `pthread_create`, `fopen` and many more, and so do TBB and libpfm4.
#pragma once

namespace loopswap::libc {

/// Whether the application's `malloc` is one that is known to allow calls from any thread: glibc's,
/// a sanitizer's, or one of the well-known replacements.
bool allocatorIsThreadSafe();
/// Whether the application's `malloc` was built with loopswap, so that a call of a region may come
/// from the middle of it.
bool allocatorMayCallRegions();
/// Whether some part of the application is linked against `loopswap_wait_settled`.
bool programWaitsForTuning();
/// Whether some part of it is linked against `unshare` or `setns`, which a second thread can foil.
bool programChangesNamespaces();

/// A function of the system's C, math or compiler support library, whatever else has that name.
/// Null if the library has none.
void* cFunction(const char* name);
void* mathFunction(const char* name, const char* version = nullptr);
void* supportFunction(const char* name);

} // namespace loopswap::libc
