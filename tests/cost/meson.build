test('cost',
  executable('cost_test', 'features_test.cpp', 'predict_test.cpp', 'profile_test.cpp',
    dependencies: [cost_dep, lower_dep, gtest_deps],
    override_options: quick_to_build + ['unity=on']),
  protocol: 'gtest')
