dispatch_lib = static_library('dispatch',
  'back_off.cpp', 'call_timer.cpp', 'dispatcher.cpp', 'engine_channel.cpp', 'hazard_slots.cpp',
  'hot_shapes.cpp', 'region.cpp', 'region_list.cpp', 'shadow_run.cpp', 'shape_matcher.cpp',
  'stress_hook.cpp', 'verify_hook.cpp',
  link_with: snapshot_lib, kwargs: runtime_part)
