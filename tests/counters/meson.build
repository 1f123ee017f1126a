test('counters',
  executable('counters_test', 'counters_test.cpp',
    cpp_args: ['-DWORKER="@0@"'.format(worker_exe.full_path()),
      '-DSAVED_READINGS="@0@"'.format(meson.current_source_dir() / 'readings')],
    objects: parallel_module.extract_all_objects(recursive: false),
    dependencies: [doctor_dep, gtest_deps, tbb_dep],
    override_options: 'optimization=0'),
  depends: worker_exe, env: {'LIBPFM_ENCODE_INACTIVE': '1'}, protocol: 'gtest')

# The real runtime, with a scripted PMU behind its system calls. tests/tools/counted_test.py has
# programs load it in place of the other.
scripted_runtime = shared_library('loopswap', 'scripted_pmu.cpp',
  objects: runtime_lib.extract_objects(api_sources),
  link_args: runtime_lib_link_args + ['-Wl,--wrap=syscall,--wrap=ioctl',
    '-Wl,--wrap=_ZN8loopswap8counters14realPerfSystemEv'],
  kwargs: runtime_lib_parts, soversion: '1')
