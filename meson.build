project('loopswap', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'optimization=2', 'warning_level=2'])

cpp = meson.get_compiler('cpp')
# Designated initializers leave out the fields that keep their defaults.
add_project_arguments(cpp.get_supported_arguments('-Wno-missing-field-initializers'),
  language: 'cpp')

# Meson's own search for LLVM knows only the versions that are older than itself.
llvm_config = find_program('llvm-config-22', 'llvm-config',
  version: ['>=22', '<23'])
llvm = {}
foreach query : ['bindir', 'cppflags', 'includedir', 'libdir', 'libs', 'version']
  llvm += {query: run_command(llvm_config, '--' + query, check: true).stdout().strip()}
endforeach
llvm_dep = declare_dependency(version: llvm['version'],
  compile_args: llvm['cppflags'].replace('-I' + llvm['includedir'], '').split()
    + ['-isystem' + llvm['includedir']],
  link_args: ['-L' + llvm['libdir']] + llvm['libs'].split())

fmt_dep = dependency('fmt')
json_dep = dependency('nlohmann_json')
tbb_dep = dependency('tbb')
threads_dep = dependency('threads')

# Headers are named from here: "passes/tree/tree.h", "protocol/messages.h".
project_includes = include_directories('.', 'include')

subdir('passes')
subdir('runtime')
subdir('tools')
if get_option('tests') and not meson.is_subproject()
  subdir('tests')
  subdir('tools/benchmark/studies')
endif
