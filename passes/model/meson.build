hwloc_dep = dependency('hwloc')

model_lib = static_library('model',
  'address_program.cpp', 'assign_layouts.cpp', 'box.cpp', 'cache_geometry.cpp',
  'count_instances.cpp', 'domain.cpp', 'flatten_nest.cpp', 'history.cpp', 'predict_misses.cpp',
  'replay.cpp', 'sample_iterations.cpp', 'scope.cpp', 'set_pressure.cpp', 'simulate_misses.cpp',
  'sweep_site.cpp',
  dependencies: [tree_dep, hwloc_dep])
model_dep = declare_dependency(link_with: model_lib, dependencies: [tree_dep, hwloc_dep])
