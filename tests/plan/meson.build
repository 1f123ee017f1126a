test('plan',
  executable('plan_test', 'planner_test.cpp', 'random_schedules_test.cpp', 'random_trees.cpp',
    'fusions_test.cpp', 'search_test.cpp',
    override_options: quick_to_build, dependencies: workbench_dep),
  protocol: 'gtest', timeout: 300)
