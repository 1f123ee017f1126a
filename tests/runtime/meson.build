subdir('fixture')

# Unoptimized: most of the compile time is GoogleTest's and the JSON library's.
runtime_test = executable('runtime_test',
  'budget_test.cpp', 'declined_calls_test.cpp', 'engine_test.cpp', 'job_order_test.cpp',
    'frames_test.cpp', 'host_test.cpp', 'machine_test.cpp',
  'parts_test.cpp', 'hazard_slots_test.cpp', 'sharing_test.cpp',
  'short_runs_test.cpp', 'thread_pool_test.cpp', 'tracing_test.cpp', 'simulated_process.cpp',
  cpp_args: fixture_args + ['-DLOOPSWAP="@0@"'.format(loopswap_command.full_path()),
    '-DWORKER="@0@"'.format(worker_exe.full_path()),
    '-DPARALLEL_MODULE="@0@"'.format(parallel_module.full_path()),
    '-DRUNTIME="@0@"'.format(runtime_lib.full_path())],
  dependencies: [gtest_deps, engine_dep, json_dep, worker_server_dep],
  link_args: '-Wl,--export-dynamic-symbol=omp_in_parallel',
  override_options: 'optimization=0')
# With no idle processor, each test that tunes waits some seconds for its budget.
test('runtime', runtime_test, protocol: 'gtest', timeout: 900,
  depends: [fixture_targets, loopswap_command, embed_plugin, worker_exe])

swap_test = executable('swap_test', 'swap_test.cpp', dependencies: [gtest_deps, engine_dep],
  include_directories: project_includes, override_options: 'optimization=0')
test('swapping', swap_test, protocol: 'gtest', timeout: 300)
