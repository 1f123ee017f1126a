# It is preloaded, so its code can run before a sanitizer has started.
copy_runner = shared_module('copy_runner', 'copy_runner.cpp',
  meson.project_source_root() / 'runtime/wire/unpack_bitcode.cpp',
  include_directories: project_includes,
  dependencies: [llvm_dep, dependency('libxxhash'), dependency('libzstd')],
  override_options: ['optimization=0', 'b_sanitize=none'])
toolchain = [embed_plugin, gfortran_plugin, runtime_lib, copy_runner]
foreach name, wrapper : wrapper_executables
  toolchain += wrapper
endforeach

workspace_paths = {
  'SOURCE_TREE': meson.project_source_root(),
  'BUILD_TREE': meson.project_build_root(),
  'LLVM_BINDIR': llvm['bindir'],
  'LIBDIR': get_option('libdir'),
  'COPY_RUNNER': copy_runner.full_path(),
}
workspace_defines = []
foreach name, path : workspace_paths
  workspace_defines += '-D@0@="@1@"'.format(name, path)
endforeach
workspace_dep = declare_dependency(sources: files('workspace.cpp'), compile_args: workspace_defines,
  include_directories: project_includes, dependencies: gtest_deps)

embed_test = executable('embed_test', 'plugin_test.cpp', 'wrapper_test.cpp',
  dependencies: workspace_dep, override_options: ['unity=on', 'optimization=0'])
test('plugin and wrappers', embed_test, protocol: 'gtest', depends: toolchain, timeout: 600)
