test('report',
  executable('report_test', 'report_test.cpp', 'overview_test.cpp', 'placing_test.cpp',
    cpp_args: '-DTEST_DATA="@0@"'.format(meson.current_source_dir() / 'data'),
    dependencies: [profile_dep, gtest_deps], override_options: 'optimization=0'),
  protocol: 'gtest', suite: 'tools', timeout: 120)
test('tuner',
  executable('tuner_test', 'tuner_test.cpp',
    dependencies: [tuner_dep, gtest_deps], override_options: 'optimization=0'),
  protocol: 'gtest', suite: 'tools')

# Debian's packages of Python modules are only seen by its own interpreter.
system_python = find_program('/usr/bin/python3', 'python3')
foreach name : ['bad_input', 'browser', 'builds', 'command', 'counted', 'install', 'ipo', 'isolation',
    'layers', 'links', 'paired', 'profile', 'samples', 'tune']
  test(name, system_python, args: ['-B', files(name + '_test.py')],
    env: {'LOOPSWAP': loopswap_command.full_path(), 'BUILD_DIR': meson.project_build_root()},
    protocol: 'tap', suite: 'tools', timeout: 900)
endforeach
