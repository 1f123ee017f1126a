wrapper_paths = {
  'BINDIR': get_option('prefix') / get_option('bindir'),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'SOURCE_HEADERS': meson.project_source_root() / 'include' / 'loopswap',
  'LLVM_BINDIR': llvm['bindir'],
}
wrapper_defines = []
foreach name, path : wrapper_paths
  wrapper_defines += '-DLOOPSWAP_@0@="@1@"'.format(name, path)
endforeach

wrapper_lib = static_library('wrapper',
  'check_kernels.cpp', 'command_line.cpp', 'gfortran/declarations.cpp', 'gfortran/module_file.cpp',
  'gfortran/translate_module.cpp', 'gfortran_libraries.cpp', 'gnu_options.cpp', 'installation.cpp',
  'link_winners.cpp', 'link_with_imports.cpp', 'name_records.cpp', 'process.cpp', 'wrapper.cpp',
  cpp_args: wrapper_defines, include_directories: project_includes,
  dependencies: dependency('zlib'))
wrapper_dep = declare_dependency(link_with: wrapper_lib, include_directories: project_includes)

wrapper_executables = {}
foreach name, compiler : {'cc': 'C', 'c++': 'Cxx', 'fortran': 'Fortran'}
  wrapper_executables += {name: executable('loopswap-' + name, 'main.cpp',
    cpp_args: '-DLOOPSWAP_COMPILER=' + compiler, dependencies: wrapper_dep, install: true)}
endforeach

# The compiler that loads the plugin brings LLVM with it.
gfortran_plugin = shared_module('loopswap-gfortran', 'gfortran/rename_plugin.cpp',
  name_prefix: '', include_directories: project_includes,
  dependencies: llvm_dep.partial_dependency(compile_args: true, includes: true),
  install: true, install_dir: get_option('libdir') / 'loopswap')

# CMake takes loopswap-cc for a cross compiler, and wants LLVM's archiver under the same prefix.
foreach tool : ['llvm-ar', 'llvm-ranlib']
  configure_file(input: 'run_tool.sh.in', output: 'loopswap-' + tool,
    configuration: {'tool': llvm['bindir'] / tool}, install_dir: get_option('bindir'))
endforeach

install_headers('../../include/loopswap/kernel.h', subdir: 'loopswap')
