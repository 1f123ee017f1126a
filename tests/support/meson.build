# Nearly all the time for a file of tests would go into optimizing GoogleTest's macros.
quick_to_build = ['optimization=0']

workbench_dep = declare_dependency(
  link_with: static_library('workbench', 'workbench.cpp',
    override_options: quick_to_build, dependencies: [tree_dep, gtest_deps]),
  dependencies: [compare_values_dep, gtest_deps])
