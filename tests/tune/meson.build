tune_test = executable('tune_test',
  'comparison_test.cpp', 'cross_run_search_test.cpp', 'nest_turns_test.cpp', 'tournament_test.cpp',
  include_directories: project_includes, link_with: tune_lib, dependencies: gtest_deps,
  override_options: 'optimization=0')
test('tuning decisions', tune_test, protocol: 'gtest', timeout: 300)

snapshot_test = executable('snapshot_test', 'snapshot_test.cpp',
  include_directories: project_includes, link_with: snapshot_lib, dependencies: gtest_deps,
  override_options: 'optimization=0')
test('snapshots', snapshot_test, protocol: 'gtest', timeout: 120)
