support_lib = static_library('support', 'arena.cpp', kwargs: runtime_part)
