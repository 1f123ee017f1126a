# These run before the library's imports are bound, so the compiler must add no call of its own.
before_binding = runtime_part + {
  'cpp_args': ['-fno-builtin', '-fno-stack-protector', '-fno-exceptions', '-U_GLIBCXX_ASSERTIONS'],
  'override_options': ['b_sanitize=none', 'b_coverage=false', 'optimization=2']}
libc_lib = static_library('libc_lookup', 'loaded_object.cpp', 'process.cpp', kwargs: before_binding)
# For each shared library of ours that calls glibc.
bind_imports_dep = declare_dependency(link_with: libc_lib,
  link_whole: static_library('bind_imports', 'bind_imports.cpp', kwargs: before_binding))

replacement_sources = files('own_heap.cpp')
replaced_functions = ['getcwd', 'qsort', 'realpath', 'strdup', 'strerror']
# Other processors use TLS descriptors. With sanitizers, some variables are the C++ library's.
if host_machine.cpu_family() == 'x86_64' and get_option('b_sanitize') == 'none'
  replacement_sources += files('own_thread_locals.cpp')
  replaced_functions += '__tls_get_addr'
endif
own_heap_dep = declare_dependency(sources: replacement_sources,
  link_args: '-Wl,--wrap=' + ',--wrap='.join(replaced_functions))
