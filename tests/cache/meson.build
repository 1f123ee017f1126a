corpus_dep = declare_dependency(
  link_with: static_library('corpus', 'accuracy.cpp', 'corpus.cpp', 'corpus_kernels.cpp',
    dependencies: [cache_dep, transform_dep], override_options: 'optimization=0'),
  dependencies: [cache_dep, transform_dep])

test('model',
  executable('model_test', 'feedback_test.cpp', 'index_data_test.cpp', 'model_test.cpp',
    dependencies: [corpus_dep, gtest_deps, plan_dep],
    override_options: ['unity=on', 'optimization=0']),
  protocol: 'gtest', timeout: 120)

column_product = custom_target(input: 'column_product.c', output: 'column_product.c.0.bc',
  command: [wrapper_executables['cc'], '--kernel', 'kernel', '--list-regions', '@OUTDIR@', '-O2',
    '-c', '@INPUT@', '-o', '/dev/null'],
  depends: embed_plugin)
test('llvm_loop_costs',
  executable('llvm_loop_costs_test', 'llvm_loop_costs_test.cpp',
    cpp_args: '-DCOLUMN_PRODUCT_BITCODE="@0@"'.format(column_product.full_path()),
    dependencies: [llvm_loop_costs_dep, gtest_deps], override_options: 'optimization=0'),
  depends: column_product, protocol: 'gtest')
