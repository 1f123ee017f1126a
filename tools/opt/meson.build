# Only LLVM's headers: before isl on the command line, libLLVM.so would supply Polly's own isl.
opt_dependencies = [pipeline_dep, llvm_dep.partial_dependency(compile_args: true)]

# The work is done in the libraries, and CLI11 and LLVM's headers compile much faster unoptimized.
compare_values_dep = declare_dependency(
  link_with: static_library('compare_values',
    'compare_values.cpp', 'link_code.cpp', 'synthetic_call.cpp',
    link_with: math_lib, dependencies: opt_dependencies, override_options: 'optimization=0',
    build_by_default: get_option('tests')),
  dependencies: pipeline_dep)

opt_exe = executable('loopswap-opt',
  'bind_inputs.cpp', 'cases.cpp', 'main.cpp', 'options.cpp', 'read_ir.cpp', 'run_case.cpp',
  'select_passes.cpp', 'targets.cpp', 'views.cpp',
  dependencies: [compare_values_dep, dependency('CLI11'), opt_dependencies],
  override_options: 'optimization=0', build_by_default: get_option('tests'))
