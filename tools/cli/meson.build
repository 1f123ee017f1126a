# This program wraps compilers, so it must start fast: nothing here may link libLLVM.
loopswap_command = executable('loopswap',
  'compiler_commands.cpp',
  'doctor_command.cpp',
  'describe_command.cpp',
  'explain_command.cpp',
  'list_regions.cpp',
  'main.cpp',
  'report_command.cpp',
  'run_command.cpp',
  'run_program.cpp',
  'store_command.cpp',
  'terminal.cpp',
  'trace_destination.cpp',
  'tune_command.cpp',
  cpp_args: '-DLOOPSWAP_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [dependency('CLI11'), doctor_dep, fmt_dep, profile_dep, store_dep, wrapper_dep],
  # CLI11 compiles several times faster unoptimized, and the work is done in the libraries.
  override_options: 'optimization=0',
  install: true)

custom_target('manual',
  command: [loopswap_command, 'describe', 'man'], capture: true, output: 'loopswap.1',
  install: true, install_dir: get_option('mandir') / 'man1')
custom_target('completion',
  command: [loopswap_command, 'describe', 'bash'], capture: true, output: 'loopswap.bash',
  install: true, install_dir: get_option('datadir') / 'bash-completion' / 'completions')
