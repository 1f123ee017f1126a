# Linked statically, since a long first call waits for the worker to start.
containers_dep = []
foreach name : ['flat_hash_map', 'flat_hash_set', 'inlined_vector', 'node_hash_map',
    'node_hash_set']
  containers_dep += dependency('absl_' + name, static: true)
endforeach

tree_lib = static_library('tree',
  'affine.cpp', 'evaluate.cpp', 'expr.cpp', 'interpret.cpp', 'lanes.cpp', 'library_calls.cpp',
  'parse.cpp', 'parse_expr.cpp', 'predicates.cpp', 'print.cpp', 'reduction.cpp', 'running_extreme.cpp',
  'symbol.cpp', 'tokens.cpp', 'tree.cpp', 'vector_calls.cpp', 'verify.cpp', 'walk.cpp',
  include_directories: project_includes, dependencies: [containers_dep, fmt_dep])
tree_dep = declare_dependency(link_with: tree_lib, include_directories: project_includes,
  dependencies: [containers_dep, fmt_dep])
