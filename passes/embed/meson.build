# The compiler that loads the plugin brings LLVM with it.
embed_plugin = shared_module('loopswap-plugin',
  'add_loop_table.cpp', 'add_slot.cpp', 'add_region_note.cpp', 'callee_inliner.cpp', 'classify_inputs.cpp',
  '../raise/library_call_kinds.cpp', 'component_names.cpp', 'compound_calls.cpp',
  'constant_values.cpp', 'inlined_nest.cpp', 'pack_bitcode.cpp',
  'copy_nest.cpp', 'embed_regions.cpp', 'embed_tables.cpp', 'expand_dispatch.cpp', 'fences.cpp',
  'find_nests.cpp', 'folding.cpp', 'frame_evaluator.cpp', 'hoist_loads.cpp', 'representable.cpp',
  'host_memory.cpp', 'host_variation.cpp', 'insert_dispatch.cpp', 'listing.cpp', 'locate_regions.cpp', 'simplify_static_arrays.cpp', 'make_region.cpp',
  'mark_constant_tables.cpp', 'markers.cpp', 'measure_pointer_walks.cpp', 'pin_arithmetic.cpp',
  'plugin.cpp', 'pragma_reorders_sums.cpp', 'prepare_kernels.cpp', 'reachability.cpp', 'region.cpp',
  'review_regions.cpp', 'select_kernels.cpp', 'side_exits.cpp', 'stack_arrays.cpp', 'source_names.cpp', 'variant_effects.cpp',
  'find_runs.cpp', 'inline_allocators.cpp', 'runs.cpp', 'temporaries.cpp', 'write_work_estimate.cpp',
  name_prefix: '',
  # Nearly all the time for each file goes into LLVM's headers.
  override_options: ['unity=on', 'unity_size=50'],
  cpp_args: '-DLOOPSWAP_VERSION="@0@"'.format(meson.project_version()),
  include_directories: project_includes,
  dependencies: llvm_dep.partial_dependency(compile_args: true, includes: true),
  install: true, install_dir: get_option('libdir') / 'loopswap')
