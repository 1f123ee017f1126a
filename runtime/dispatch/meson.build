dispatch_lib = static_library('dispatch',
  'admission.cpp', 'dispatcher.cpp', 'hazard_slots.cpp', 'region.cpp', 'shadow_run.cpp',
  link_with: snapshot_lib, kwargs: runtime_part)
