transform_lib = static_library('transform',
  'apply_schedule.cpp', 'assign_storage.cpp', 'commands.cpp', 'commit_last.cpp', 'if_convert.cpp',
  'distribute.cpp', 'enclose.cpp', 'hoist_side_exits.cpp',
  'forward_recurrences.cpp', 'fuse.cpp', 'interchange.cpp', 'jam.cpp', 'keep_in_place.cpp',
  'lane_tiling.cpp', 'lift.cpp', 'loop_editing.cpp', 'normalize.cpp', 'normalize_extremes.cpp',
  'pack.cpp', 'parallelize.cpp',
  'peel.cpp', 'prefetch.cpp', 'privatize.cpp', 'promote.cpp', 'reverse.cpp', 'schedule.cpp',
  'simplify.cpp', 'skew.cpp', 'slice.cpp', 'split.cpp', 'staging.cpp', 'stream.cpp', 'strip.cpp',
  'tile.cpp', 'transpose_records.cpp', 'unroll.cpp', 'unroll_fully.cpp', 'vectorize.cpp',
  'match_selection.cpp', 'name_supply.cpp', 'new_variables.cpp', 'separate_live_outs.cpp', 'spread_selections.cpp',
  'while_loops.cpp', 'cutoff_test.cpp', 'filter.cpp', 'overlap_test.cpp',
  'body_builder.cpp', 'pair_strips.cpp',
  dependencies: tree_dep)
transform_dep = declare_dependency(link_with: transform_lib, dependencies: [analysis_dep, cache_dep])
