test('counters',
  executable('counters_test', 'counters_test.cpp', dependencies: [doctor_dep, gtest_deps],
    override_options: 'optimization=0'),
  env: {'LIBPFM_ENCODE_INACTIVE': '1'}, protocol: 'gtest')
