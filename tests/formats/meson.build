# With pins.cpp rather than the engine, whose private LLVM would clash with the workbench's.
test('formats',
  executable('formats_test', 'formats_test.cpp', '../../runtime/engine/config/pins.cpp',
    cpp_args: '-DVERSION_ONE="@0@"'.format(meson.current_source_dir() / 'version-1'),
    dependencies: [workbench_dep, store_dep, report_dep], override_options: quick_to_build),
  protocol: 'gtest', timeout: 120)
