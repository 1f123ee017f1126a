raise_lib = static_library('raise',
  'arrays.cpp', 'draft.cpp', 'draft_region.cpp', 'tree_emitter.cpp', 'expand_operations.cpp',
  'facts.cpp', 'finish_draft.cpp', 'fold_tables.cpp', 'forms.cpp', 'inline_variables.cpp',
  'library_call_kinds.cpp', 'library_calls.cpp',
  'operations.cpp', 'condition_domains.cpp', 'phi_webs.cpp', 'plan_loop.cpp', 'raise_region.cpp', 'recurrences.cpp',
  'remove_dead_code.cpp', 'reshape_control.cpp', 'side_exits.cpp', 'simplifier.cpp', 'split_address.cpp',
  'temporaries.cpp', 'uncollapse_loop.cpp', 'values.cpp',
  'message_names.cpp', 'rotate_loops.cpp',
  # Nearly all the time for each file goes into LLVM's headers.
  override_options: ['unity=on', 'unity_size=11'],
  dependencies: [tree_dep, llvm_dep])
raise_dep = declare_dependency(link_with: raise_lib, dependencies: tree_dep)
