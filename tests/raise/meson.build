test('raise',
  executable('raise_test', 'kernels.cpp', 'raise_test.cpp', 'random_nests_test.cpp',
    cpp_args: '-DCLANG_PATH="@0@"'.format(llvm['bindir'] / 'clang'),
    dependencies: [raise_dep, llvm_dep, gtest_deps]),
  protocol: 'gtest', timeout: 120)
