project('loopswap', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'optimization=2', 'warning_level=2'])

cpp = meson.get_compiler('cpp')
# Designated initializers leave out the fields that keep their defaults.
add_project_arguments(cpp.get_supported_arguments('-Wno-missing-field-initializers'),
  language: 'cpp')

llvm_dep = dependency('llvm', version: ['>=22', '<23'], method: 'config-tool', static: false,
  include_type: 'system')
fmt_dep = dependency('fmt')
json_dep = dependency('nlohmann_json')
tbb_dep = dependency('tbb')
threads_dep = dependency('threads')

# Headers are named from here: "passes/tree/tree.h", "protocol/messages.h".
project_includes = include_directories('.', 'include')

subdir('passes')
subdir('runtime')
subdir('tools')
if get_option('tests')
  subdir('tests')
endif
