# The tests link this into programs that have no sanitizer.
repeat_main = static_library('repeat_main', 'repeat_main.c', include_directories: project_includes,
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'])

programs_test = executable('programs_test',
  'applications_test.cpp', 'constructs_test.cpp', 'plain_build_test.cpp', 'program.cpp',
  'traps_test.cpp',
  cpp_args: '-DREPEAT_MAIN="@0@"'.format(repeat_main.full_path()),
  dependencies: [workspace_dep, json_dep], override_options: ['unity=on', 'optimization=0'])

test('embedded copies', programs_test, args: '--gtest_filter=*/Copies.*', protocol: 'gtest',
  depends: toolchain, timeout: 600)
if is_variable('worker_exe')
  foreach name, filter : {
    'applications': 'Application.*:NestedRegions.*:Runs.*', 'plain build': 'PlainBuild*',
    'constructs': '*/Variants.*:SharedLoop.*',
    'traps': '*/Traps.*_baseline', 'native traps': '*/Traps.*_native'}
    test(name, programs_test, args: '--gtest_filter=' + filter, protocol: 'gtest',
      depends: toolchain + [worker_exe, parallel_module, loopswap_command, repeat_main],
      timeout: 1200)
  endforeach
endif
