dispatch_lib = static_library('dispatch',
  'admission.cpp', 'arena.cpp', 'check_guard.cpp', 'dispatcher.cpp', 'region.cpp', 'rehearsal.cpp',
  'seats.cpp',
  kwargs: runtime_part)
