typical_core = configure_file(input: 'typical_core.cpp.in', output: 'typical_core.cpp',
  configuration: {'TEXT': import('fs').read('typical_core.jsonc')})

cost_lib = static_library('cost',
  'block_features.cpp', 'chains.cpp', 'estimate_time.cpp', 'fit_profile.cpp', 'fresh_pages.cpp',
  'operation.cpp', 'parse_profile.cpp',
  'predict.cpp', 'print_features.cpp', 'profile.cpp', 'tree_features.cpp', typical_core,
  dependencies: [tree_dep, json_dep])
cost_dep = declare_dependency(link_with: cost_lib, dependencies: [transform_dep, cache_dep])
