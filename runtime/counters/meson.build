# Only libpfm4's header is needed here: the library is loaded when a PMU is found.
cpp.has_header('perfmon/pfmlib_perf_event.h', required: true)

counters_lib = static_library('counters',
  'choose_events.cpp', 'counters.cpp', 'encode_event.cpp', 'event_group.cpp', 'event_table.cpp',
  'known_traffic.cpp', 'processors.cpp', 'system.cpp',
  include_directories: project_includes, link_with: libc_lib, dependencies: threads_dep,
  gnu_symbol_visibility: 'inlineshidden', pic: true)
counters_dep = declare_dependency(link_with: counters_lib, include_directories: project_includes,
  dependencies: [threads_dep, dependency('dl')])
