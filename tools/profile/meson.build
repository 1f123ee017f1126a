profile_deps = [report_dep, threads_dep, dependency('libdw')]
profile_dep = declare_dependency(
  link_with: static_library('profile', 'add_up_samples.cpp', 'append_profile.cpp',
    'attribute_samples.cpp', 'object_file.cpp', 'sampler.cpp', 'thread_states.cpp', 'variant_map.cpp',
    dependencies: profile_deps),
  dependencies: profile_deps)
