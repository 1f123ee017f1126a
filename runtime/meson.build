xxhash_dep = declare_dependency(link_args: '-l:libxxhash.a',
  dependencies: dependency('libxxhash').partial_dependency(compile_args: true))
zstd_dep = declare_dependency(link_args: '-l:libzstd.a',
  dependencies: dependency('libzstd').partial_dependency(compile_args: true))
runtime_part = {'include_directories': project_includes, 'gnu_symbol_visibility': 'inlineshidden'}

subdir('libc')
subdir('math')
subdir('counters')
subdir('wire')
subdir('support')
subdir('guard')
subdir('snapshot')
subdir('dispatch')
subdir('tune')
subdir('jit')
subdir('store')
subdir('trace')
subdir('parallel')
subdir('engine')
subdir('capture')
subdir('winners')
subdir('api')

# LLVM's archives carry debug information that is large, and that older valgrinds cannot read.
runtime_link_args = get_option('debug') ? [] : ['-Wl,--strip-debug']
# The C++ library is private too: it loads faster, and cannot clash with the application's.
# Sanitizers need the shared one.
if get_option('b_sanitize') == 'none'
  runtime_link_args += '-static-libstdc++'
  # Otherwise a weak import, such as a hook of zstd's, would bind to the program.
  runtime_link_args += cpp.get_supported_link_arguments('-Wl,-z,nodynamic-undefined-weak')
endif
# Packed relocations are a few pages for the loader to read, rather than fifty.
if cpp.get_define('__GLIBC_MINOR__', prefix: '#include <features.h>').to_int() >= 36
  runtime_link_args += cpp.get_supported_link_arguments('-Wl,-z,pack-relative-relocs')
endif
runtime_link_args += '-Wl,-T,' + deferred_constructors
runtime_lib_link_args = ['-Wl,--version-script=' + api_exports, '-Wl,--gc-sections',
  '-Wl,-z,nodelete', '-Wl,--wrap=__cxa_atexit'] + runtime_link_args
runtime_lib_parts = {'include_directories': project_includes, 'link_with': capture_lib,
  'dependencies': [engine_dep, bind_imports_dep, own_heap_dep],
  'link_depends': [api_exports, deferred_constructors]}
runtime_lib = shared_library('loopswap', api_sources,
  link_args: runtime_lib_link_args, kwargs: runtime_lib_parts,
  version: '1.0.0', soversion: '1', install: true)
runtime_dep = declare_dependency(link_with: runtime_lib,
  include_directories: include_directories('../include'))

subdir('mpi')
