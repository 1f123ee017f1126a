# libLLVM exports Polly's own isl, so ours is linked statically and kept hidden.
isl_dep = declare_dependency(
  dependencies: [cpp.find_library('isl', static: true), cpp.find_library('gmp')],
  link_args: '-Wl,--exclude-libs,libisl.a')

analysis_lib = static_library('analysis', 'check_instances.cpp', 'effort.cpp', 'pieces.cpp',
  'check_legality.cpp', 'columns.cpp',
  'coverage.cpp', 'delinearize.cpp', 'dependences.cpp', 'inequalities.cpp',
  'integer_sets.cpp', 'references.cpp', 'resolve_aliases.cpp', 'speculation.cpp', 'why_not_copyable.cpp',
  'assume_rows_fit.cpp', 'extents.cpp', 'index_forms.cpp', 'inspector.cpp',
  dependencies: tree_dep)
analysis_dep = declare_dependency(link_with: analysis_lib, dependencies: [tree_dep, isl_dep])
