hwloc_dep = dependency('hwloc', version: '>=2.5')

cache_lib = static_library('cache',
  'cache_geometry.cpp', 'count_instances.cpp', 'domain.cpp', 'index_data.cpp', 'rank_loops.cpp',
  'counter_scope.cpp',
  'analytic/assign_layouts.cpp', 'analytic/box.cpp', 'analytic/calibrate.cpp',
  'analytic/flatten_nest.cpp', 'analytic/access_history.cpp', 'analytic/predict_misses.cpp',
  'analytic/page_colours.cpp',
  'analytic/sample_iterations.cpp', 'analytic/set_pressure.cpp', 'analytic/sweep_site.cpp',
  'simulator/address_program.cpp', 'simulator/address_replay.cpp', 'simulator/data_program.cpp',
  'simulator/hierarchy.cpp', 'simulator/simulate_misses.cpp', 'simulator/simulate_with_data.cpp',
  'simulator/stretches.cpp',
  dependencies: [tree_dep, hwloc_dep])
cache_dep = declare_dependency(link_with: cache_lib, dependencies: [tree_dep, hwloc_dep])

# Apart, so that the model's other users need not link LLVM.
llvm_loop_costs_dep = declare_dependency(
  link_with: static_library('llvm_loop_costs', 'llvm_loop_costs.cpp',
    dependencies: [tree_dep, llvm_dep]),
  dependencies: [tree_dep, llvm_dep])
