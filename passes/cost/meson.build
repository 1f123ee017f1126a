cost_lib = static_library('cost', 'block_cost.cpp', 'estimate_time.cpp', dependencies: tree_dep)
cost_dep = declare_dependency(link_with: cost_lib, dependencies: [transform_dep, cache_dep])
