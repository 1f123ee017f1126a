programs_test = executable('programs_test',
  'applications_test.cpp', 'constructs_test.cpp', 'plain_build_test.cpp', 'program.cpp',
  'traps_test.cpp',
  dependencies: [workspace_dep, json_dep], override_options: ['unity=on', 'optimization=0'])

test('embedded copies', programs_test, args: '--gtest_filter=*/Copies.*', protocol: 'gtest',
  depends: toolchain, timeout: 600)
if is_variable('worker_exe')
  foreach name, filter : {
    'applications': 'Application.*', 'plain build': 'PlainBuild*',
    'constructs': '*/Variants.*:SharedLoop.*',
    'traps': '*/Traps.*_baseline', 'native traps': '*/Traps.*_native'}
    test(name, programs_test, args: '--gtest_filter=' + filter, protocol: 'gtest',
      depends: toolchain + [worker_exe, parallel_module], timeout: 1200)
  endforeach
endif
