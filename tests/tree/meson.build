test('tree', executable('tree_test', 'tree_test.cpp', dependencies: [tree_dep, gtest_deps]),
  protocol: 'gtest')
