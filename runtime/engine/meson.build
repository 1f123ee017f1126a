# `loopswap explain` reads pins too, but cannot link the engine, whose private LLVM would clash.
pins_source = files('config/pins.cpp')
engine_args = ['-DLOOPSWAP_RELEASE="@0@"'.format(meson.project_version())]
engine_lib = static_library('engine',
  'engine.cpp', 'exit_sequence.cpp', 'nest_arbiter.cpp', 'region_table.cpp', 'session.cpp',
  'session_table.cpp',
  'config/config.cpp', pins_source,
  'context/context.cpp',
  'jobs/job_scheduler.cpp', 'jobs/shape_jobs.cpp', 'jobs/throttle.cpp', 'jobs/worker_allowance.cpp',
  'policies/adapt_policy.cpp', 'policies/fixed_schedule_policy.cpp', 'policies/policy.cpp',
  'policies/search_policy.cpp', 'policies/stress_policy.cpp',
  'process/contain_failures.cpp', 'process/mapped_twice.cpp', 'process/process_host.cpp',
  'process/process_info.cpp', 'process/processor_load.cpp', 'process/signal_context.cpp',
  'search/cross_run_step.cpp', 'search/live_search.cpp',
  'service/service.cpp',
  'shape/shape_record.cpp',
  'storage/preload.cpp', 'storage/rank_sharing.cpp', 'storage/store_cache.cpp',
  'storage/store_synchronizer.cpp',
  'timing/call_steering.cpp', 'timing/calling_threads.cpp', 'timing/cost_account.cpp',
  'timing/round_runner.cpp', 'timing/shape_progress.cpp', 'timing/timings.cpp',
  'variants/variant_table.cpp', 'variants/verifier.cpp',
  kwargs: runtime_part, cpp_args: engine_args, dependencies: xxhash_dep)
engine_dep = declare_dependency(compile_args: engine_args,
  link_with: [engine_lib, dispatch_lib, tune_lib, jit_lib, trace_lib],
  dependencies: [store_dep, counters_dep, orc_linker_dep, threads_dep])
