lit = find_program(llvm['bindir'] / 'lit')
configure_file(input: 'lit.site.cfg.in', output: 'lit.site.cfg', configuration: {
  'SOURCE_DIR': meson.current_source_dir(),
  'BUILD_DIR': meson.current_build_dir(),
  'LLVM_BINDIR': llvm['bindir'],
  'OPT': opt_exe.full_path(),
  'LOOPSWAP_CC': wrapper_executables['cc'].full_path(),
})

# .ci/count_tests.py counts the tests in this file.
lit_results = meson.project_build_root() / 'meson-logs' / 'lit.junit.xml'
test('lit', lit,
  args: ['--succinct', '--verbose', '--xunit-xml-output', lit_results, meson.current_build_dir()],
  depends: [opt_exe, embed_plugin, wrapper_executables['cc']], timeout: 300)

run_target('update-goldens',
  command: [lit, '--succinct', '--verbose', '--param', 'update', meson.current_build_dir()],
  depends: opt_exe)
