if host_machine.cpu_family() == 'x86_64'
  math_test = executable('math_test', 'math_test.cpp',
    include_directories: project_includes, dependencies: gtest_deps,
    override_options: quick_to_build,
    link_with: [math_lib,
      static_library('compare_math', 'compare.cpp', 'operands.cpp',
        include_directories: project_includes),
      static_library('inspect_math', 'inspect.cpp', include_directories: project_includes,
        cpp_args: math_args + math_instruction_sets['avx2'])])
  test('vector math', math_test, protocol: 'gtest', timeout: 120)
endif
