subdir('tree')
subdir('embed')
subdir('raise')
subdir('analysis')
subdir('cache')
subdir('transform')
subdir('cost')
subdir('plan')
subdir('lower')

pipeline_dep = declare_dependency(
  link_with: static_library('pipeline', 'explain.cpp', 'shape_compiler.cpp', 'pipeline.cpp',
    dependencies: tree_dep),
  dependencies: [plan_dep, raise_dep, lower_dep,
    llvm_loop_costs_dep.partial_dependency(links: true)])
