tune_lib = static_library('tune',
  'cross_run_search.cpp', 'search.cpp', 'statistics.cpp', 'tournament.cpp', kwargs: runtime_part)
