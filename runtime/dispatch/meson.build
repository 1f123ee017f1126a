dispatch_lib = static_library('dispatch',
  'admission.cpp', 'arena.cpp', 'call_copy.cpp', 'check_guard.cpp', 'dispatcher.cpp',
  'inspect_indices.cpp', 'region.cpp', 'rehearsal.cpp', 'seats.cpp',
  kwargs: runtime_part)
