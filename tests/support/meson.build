workbench_dep = declare_dependency(
  link_with: static_library('workbench', 'workbench.cpp',
    dependencies: [tree_dep, llvm_dep, gtest_deps]),
  dependencies: [pipeline_dep, gtest_deps])
