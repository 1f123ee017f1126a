doctor_deps = [counters_dep, model_dep, report_dep]
doctor_dep = declare_dependency(
  link_with: static_library('doctor', 'doctor.cpp', 'self_test.cpp', dependencies: doctor_deps),
  dependencies: doctor_deps)
