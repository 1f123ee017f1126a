tune_lib = static_library('tune', 'search.cpp', 'statistics.cpp', 'tournament.cpp',
  kwargs: runtime_part)
