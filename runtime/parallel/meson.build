parallel_module = shared_module('loopswap-parallel', 'parallel.cpp',
  kwargs: runtime_part, dependencies: [tbb_dep, bind_imports_dep],
  install: true, install_dir: get_option('libdir') / 'loopswap')
