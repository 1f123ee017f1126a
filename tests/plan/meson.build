test('plan',
  executable('plan_test', 'random_schedules_test.cpp', 'random_trees.cpp',
    dependencies: workbench_dep),
  protocol: 'gtest', timeout: 300)
