test('schedule text',
  executable('schedule_text_test', 'schedule_text_test.cpp',
    override_options: quick_to_build, dependencies: [transform_dep, gtest_deps]),
  protocol: 'gtest')
