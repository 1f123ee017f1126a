snapshot_lib = static_library('snapshot', 'snapshot.cpp', link_with: guard_lib, kwargs: runtime_part)
