plan_lib = static_library('plan',
  'compiled_original.cpp', 'planner.cpp', 'remarks.cpp', 'size_class.cpp',
  'generators/random_schedules.cpp', 'generators/repairs.cpp', 'generators/stages.cpp',
  'generators/starting_configs.cpp', 'generators/threaded_configs.cpp',
  'generators/fusion_groups.cpp', 'generators/fusions.cpp', 'generators/short_loops.cpp', 'generators/time_tilings.cpp',
  'search/candidate_queue.cpp', 'search/make_candidate.cpp', 'search/explorer.cpp',
  'search/feedback.cpp', 'search/nest_choices.cpp',
  'search/legality_cache.cpp', 'search/local_search.cpp', 'search/nest_pricer.cpp',
  'search/nest_scheduler.cpp', 'search/refusal_log.cpp', 'search/visited_points.cpp',
  'space/knobs.cpp', 'space/nest_config.cpp', 'space/nest_knobs.cpp', 'space/nests.cpp',
  'space/schedule_knobs.cpp',
  dependencies: tree_dep)
plan_dep = declare_dependency(link_with: plan_lib, dependencies: [transform_dep, cost_dep])
