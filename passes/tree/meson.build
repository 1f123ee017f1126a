tree_lib = static_library('tree',
  'affine.cpp', 'evaluate.cpp', 'interpret.cpp', 'parse.cpp', 'parse_expr.cpp', 'print.cpp',
  'tokens.cpp', 'verify.cpp', 'expr.cpp', 'tree.cpp', 'walk.cpp',
  include_directories: project_includes, dependencies: fmt_dep)
tree_dep = declare_dependency(link_with: tree_lib, include_directories: project_includes,
  dependencies: fmt_dep)
