doctor_deps = [counters_dep, cache_dep, report_dep, wire_dep, wrapper_dep]
doctor_dep = declare_dependency(
  link_with: static_library('doctor', 'doctor.cpp', 'examine_worker.cpp', 'readings.cpp',
    'readings_file.cpp', 'self_test.cpp',
    link_with: jit_lib, dependencies: doctor_deps),
  dependencies: doctor_deps)
