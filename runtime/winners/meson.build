# See system_calls.cpp. What else is imported has a name that ISO C reserves.
winners_args = ['-fno-exceptions', '-g0', '-fno-builtin-bcmp', '-U_FILE_OFFSET_BITS']
foreach function : ['madvise', 'mmap', 'mprotect', 'munmap', 'secure_getenv']
  winners_args += '-D@0@=loopswap_winners_@0@'.format(function)
endforeach

# This is linked into applications, which have neither our sanitizers nor our compiler's bitcode.
winners_lib = static_library('loopswap-winners', 'dispatch_winners.cpp', 'system_calls.cpp',
  '../guard/check_guard.cpp', '../guard/inspect_indices.cpp', '../support/arena.cpp',
  objects: [math_objects, libc_lib.extract_all_objects(recursive: false)],
  kwargs: runtime_part, cpp_args: winners_args,
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
  install: true, install_dir: get_option('libdir') / 'loopswap')
