lower_lib = static_library('lower',
  'active_lanes.cpp', 'bounds_emitter.cpp', 'emit_variant.cpp', 'extreme_emitter.cpp',
  'fence_masked_accesses.cpp', 'function_builder.cpp',
  'host_target.cpp', 'library_call.cpp', 'line_table.cpp',
  'lower.cpp', 'memory_emitter.cpp', 'operation_emitter.cpp',
  'statement_emitter.cpp', 'transposed_copy.cpp', 'variant_layout.cpp', 'vector_math_call.cpp',
  dependencies: [tree_dep, llvm_dep])
lower_dep = declare_dependency(link_with: lower_lib,
  dependencies: [tree_dep, llvm_dep.partial_dependency(link_args: true, links: true)])
