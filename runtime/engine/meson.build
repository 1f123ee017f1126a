engine_args = ['-DLOOPSWAP_RELEASE="@0@"'.format(meson.project_version())]
engine_lib = static_library('engine',
  'store_cache.cpp', 'calling_threads.cpp', 'config.cpp', 'contain_failures.cpp', 'engine.cpp', 'engine_exit.cpp',
  'machine.cpp', 'mapped_twice.cpp', 'processor_load.cpp', 'throttle.cpp', 'pins.cpp', 'process_host.cpp', 'preload.cpp', 'variant_table.cpp',
  'service.cpp', 'session.cpp', 'session_jobs.cpp', 'session_memory.cpp', 'session_relay.cpp',
  'signal_context.cpp',
  kwargs: runtime_part, cpp_args: engine_args, dependencies: xxhash_dep)
engine_dep = declare_dependency(compile_args: engine_args,
  link_with: [engine_lib, dispatch_lib, tune_lib, jit_lib, trace_lib],
  dependencies: [store_dep, counters_dep, orc_linker_dep, threads_dep])
