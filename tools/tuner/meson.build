# What tests can use without LLVM.
tuner_lib = static_library('tuner',
  'trial_log.cpp', 'store_entry_handle.cpp', 'progress.cpp', 'replay_data.cpp', 'signals.cpp',
  'replay_harness.cpp', 'replay_ranking.cpp', 'captured_call.cpp', 'initialization.cpp',
  'results.cpp', 'search_scheduler.cpp',
  dependencies: [fmt_dep, store_dep], override_options: ['unity=on', 'unity_size=16', 'optimization=1'])
tuner_dep = declare_dependency(
  link_with: [tuner_lib, capture_lib, engine_lib, dispatch_lib, tune_lib, jit_lib],
  dependencies: [counters_dep, fmt_dep, report_dep, store_dep])

tuner_exe = executable('loopswap-tuner',
  'build_winners.cpp', 'deep_search.cpp', 'generate_calls.cpp', 'main.cpp', 'tune.cpp',
  'blocking_worker_client.cpp', '../worker/imagine_call.cpp',
  cpp_args: engine_args, dependencies: [json_dep, llvm_dep, tuner_dep, worker_server_dep],
  link_with: [orc_linker_lib, static_library('region_code', 'region_code.cpp',
    include_directories: project_includes, dependencies: llvm_dep,
    override_options: 'optimization=0')],
  # Its time goes to LLVM, the worker and the code under test.
  override_options: ['unity=on', 'unity_size=16', 'optimization=0'],
  install: true, install_dir: get_option('libdir') / 'loopswap')
