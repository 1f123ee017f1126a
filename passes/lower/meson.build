lower_lib = static_library('lower',
  'emit_control.cpp', 'emit_expr.cpp', 'emit_memory.cpp', 'fence_masked_stores.cpp',
  'host_target.cpp', 'line_table.cpp', 'lower.cpp',
  dependencies: [tree_dep, llvm_dep])
lower_dep = declare_dependency(link_with: lower_lib,
  dependencies: [tree_dep, llvm_dep.partial_dependency(link_args: true, links: true)])
