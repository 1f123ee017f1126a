# With pins.cpp rather than the engine, whose private LLVM would clash with the workbench's.
test('formats',
  executable('formats_test', 'formats_test.cpp', pins_source,
    cpp_args: '-DVERSION_ONE="@0@"'.format(meson.current_source_dir() / 'version-1'),
    dependencies: [workbench_dep, store_dep, report_dep], override_options: quick_to_build),
  protocol: 'gtest', timeout: 120)

test('old objects', find_program('python3'), args: ['-B', files('objects_test.py')],
  env: {'LOOPSWAP': loopswap_command.full_path(),
    'PYTHONPATH': meson.project_source_root() / 'tests' / 'tools'},
  protocol: 'tap', timeout: 900)
