corpus_dep = declare_dependency(
  link_with: static_library('corpus', 'accuracy.cpp', 'corpus.cpp', 'corpus_kernels.cpp',
    dependencies: [cache_dep, transform_dep], override_options: 'optimization=0'),
  dependencies: [cache_dep, transform_dep])

test('model',
  executable('model_test', 'feedback_test.cpp', 'index_data_test.cpp', 'model_test.cpp',
    dependencies: [corpus_dep, gtest_deps, plan_dep],
    override_options: ['unity=on', 'optimization=0']),
  protocol: 'gtest', timeout: 120)

executable('model_benchmark', 'cachegrind.cpp', 'model_benchmark.cpp', dependencies: corpus_dep,
  override_options: 'optimization=0')

# It stands in for the runtime of the workloads that it loads.
workload_benchmark = executable('workload_benchmark',
  'cachegrind.cpp', 'live_workload.cpp', 'misled_study.cpp', 'mutate_schedule.cpp',
  'planning_study.cpp', 'simulator_studies.cpp', 'top_five_study.cpp', 'trials.cpp',
  'workload_benchmark.cpp',
  cpp_args: ['-DLOOPSWAP_CC="@0@"'.format(wrapper_executables['cc'].full_path()),
    '-DPROTOCOL_HEADERS="@0@"'.format(meson.project_source_root() / 'include'),
    '-DMODEL_TESTS="@0@"'.format(meson.current_source_dir())],
  link_with: dispatch_lib, dependencies: [corpus_dep, json_dep, workbench_dep, wrapper_dep],
  link_args: ['-Wl,--export-dynamic-symbol=loopswap_enter',
    '-Wl,--export-dynamic-symbol=loopswap_leave'],
  override_options: ['unity=on', 'unity_size=20', 'optimization=0'])

column_product = custom_target(input: 'column_product.c', output: 'column_product.c.0.bc',
  command: [wrapper_executables['cc'], '--kernel', 'kernel', '--list-regions', '@OUTDIR@', '-O2',
    '-c', '@INPUT@', '-o', '/dev/null'],
  depends: embed_plugin)
test('llvm_loop_costs',
  executable('llvm_loop_costs_test', 'llvm_loop_costs_test.cpp',
    cpp_args: '-DCOLUMN_PRODUCT_BITCODE="@0@"'.format(column_product.full_path()),
    dependencies: [llvm_loop_costs_dep, gtest_deps], override_options: 'optimization=0'),
  depends: column_product, protocol: 'gtest')
