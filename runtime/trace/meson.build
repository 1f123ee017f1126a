trace_lib = static_library('trace', 'trace.cpp', 'trace_file.cpp',
  kwargs: runtime_part, dependencies: json_dep)
