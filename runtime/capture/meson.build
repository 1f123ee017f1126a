capture_lib = static_library('capture', 'capture_set.cpp', 'capture.cpp', 'copy_memory.cpp', 'recorder.cpp',
  kwargs: runtime_part, cpp_args: engine_args, dependencies: json_dep,
  override_options: ['unity=on'])
