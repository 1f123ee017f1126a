guard_lib = static_library('guard', 'check_guard.cpp', 'inspect_indices.cpp',
  link_with: support_lib, kwargs: runtime_part)
