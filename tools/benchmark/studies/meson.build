# `ninja studies` builds these programs. They borrow the tests' corpus and variant linker.
model_benchmark = executable('model_benchmark', 'cachegrind.cpp', 'model_benchmark.cpp',
  dependencies: corpus_dep, override_options: 'optimization=0', build_by_default: false)

# It stands in for the runtime of the workloads that it loads.
workload_benchmark = executable('workload_benchmark',
  'cachegrind.cpp', 'estimate_study.cpp', 'live_workload.cpp',
  'misled_study.cpp', 'mutate_schedule.cpp',
  'planning_study.cpp', 'simulator_studies.cpp', 'top_five_study.cpp', 'trials.cpp',
  'workload_benchmark.cpp',
  cpp_args: ['-DLOOPSWAP_CC="@0@"'.format(wrapper_executables['cc'].full_path()),
    '-DPROTOCOL_HEADERS="@0@"'.format(meson.project_source_root() / 'include'),
    '-DSTUDY_SOURCES="@0@"'.format(meson.current_source_dir())],
  link_with: dispatch_lib,
  dependencies: [corpus_dep, json_dep, wire_dep, workbench_dep, wrapper_dep],
  link_args: ['-Wl,--export-dynamic-symbol=loopswap_enter',
    '-Wl,--export-dynamic-symbol=loopswap_leave'],
  override_options: ['unity=on', 'unity_size=20', 'optimization=0'], build_by_default: false)

recorded_benchmark = executable('recorded_benchmark',
  'recorded_benchmark.cpp', '../../worker/imagine_call.cpp',
  dependencies: [corpus_dep, json_dep, pipeline_dep],
  override_options: ['unity=on', 'optimization=0'], build_by_default: false)

alias_target('studies', model_benchmark, recorded_benchmark, workload_benchmark, wrapper_executables['cc'],
  embed_plugin)
