plan_lib = static_library('plan',
  'answers_to.cpp', 'feedback.cpp', 'legality_cache.cpp',
  'nest_pricer.cpp', 'nest_search.cpp',
  'nests.cpp', 'planner.cpp',
  'random_schedules.cpp', 'recipe.cpp', 'remarks.cpp', 'restructurings.cpp', 'starting_recipes.cpp',
  'time_tilings.cpp', 'vary_recipes.cpp',
  dependencies: tree_dep)
plan_dep = declare_dependency(link_with: plan_lib, dependencies: [transform_dep, cost_dep])
