executable('loopswap-ipo',
  'import_callees.cpp', 'link_input.cpp', 'main.cpp', 'recompile.cpp', 'summarize_unit.cpp',
  'select_imports.cpp',
  include_directories: project_includes, dependencies: [llvm_dep, threads_dep, wrapper_dep],
  # Its time goes to LLVM and to the compiler.
  override_options: ['unity=on', 'unity_size=16', 'optimization=1'],
  install: true, install_dir: get_option('libdir') / 'loopswap')
