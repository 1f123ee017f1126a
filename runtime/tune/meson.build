tune_lib = static_library('tune',
  'comparison.cpp', 'cross_run_search.cpp', 'nest_turns.cpp', 'estimate_correction.cpp', 'search.cpp', 'statistics.cpp',
  'tournament.cpp', kwargs: runtime_part)
