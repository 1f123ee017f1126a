test('raise',
  executable('raise_test', 'kernels.cpp', 'raise_test.cpp', 'random_nests_test.cpp',
    cpp_args: '-DCLANG_PATH="@0@"'.format(llvm['bindir'] / 'clang'),
    dependencies: [pipeline_dep, llvm_dep.partial_dependency(compile_args: true), gtest_deps]),
  protocol: 'gtest', timeout: 120)
