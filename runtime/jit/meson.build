# Only what ORC's linking layer needs, linked statically, so that it loads quickly and cannot clash
# with another LLVM in the application.
llvm_config = find_program('llvm-config-22', 'llvm-config')
orc_dep = declare_dependency(
  link_args: ['-L' + run_command(llvm_config, '--libdir', check: true).stdout().strip()]
    + run_command(llvm_config, '--link-static', '--libs', 'orcjit', 'orcdebugging',
      check: true).stdout().split()
    + ['-l:libz.a', '-l:libzstd.a'])

jit_lib = static_library('jit', 'spawn_detached.cpp', 'worker_client.cpp', kwargs: runtime_part)
orc_linker_lib = static_library('orc_linker', 'code_area.cpp', 'orc_linker.cpp',
  kwargs: runtime_part, link_with: [libc_lib, math_lib],
  dependencies: llvm_dep.partial_dependency(compile_args: true, includes: true))
deferred_constructors = meson.current_source_dir() / 'deferred_constructors.ld'
orc_linker_dep = declare_dependency(link_with: orc_linker_lib, dependencies: orc_dep)
