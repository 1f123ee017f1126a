trace_lib = static_library('trace', 'trace.cpp', kwargs: runtime_part, dependencies: json_dep)
