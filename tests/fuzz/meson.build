fuzz_args = ['-fsanitize=fuzzer,address,undefined,float-cast-overflow', '-fno-sanitize-recover=all']
if cpp.get_id() != 'clang' or get_option('b_sanitize') != 'none'
  subdir_done()
endif

# Only the parsers are compiled again with instrumentation. The libraries supply the rest.
root = meson.project_source_root()
instrumented = []
foreach folder, names : {
  'passes/cache': ['cache_geometry'],
  'passes/transform': ['commands', 'schedule'],
  'passes/tree': ['affine', 'expr', 'parse', 'parse_expr', 'print', 'tokens', 'verify'],
  'runtime/guard': ['check_guard'],
  'runtime/engine/config': ['pins'],
  'runtime/store': ['entry'],
  'runtime/wire': ['packet', 'serialize'],
  'tools/report': ['merge_traces', 'read_traces', 'record_reader', 'trace', 'write_text'],
}
  foreach name : names
    instrumented += root / folder / name + '.cpp'
  endforeach
endforeach

fuzzer = executable('fuzzer', 'binary_parsers.cpp', 'main.cpp', 'text_parsers.cpp', instrumented,
  cpp_args: fuzz_args + ['-D_GLIBCXX_ASSERTIONS'], link_args: fuzz_args, link_with: dispatch_lib,
  dependencies: [cache_dep, report_dep, store_dep, transform_dep], override_options: 'optimization=0')
test('parsers', find_program('run'), args: ['--short', meson.project_build_root()],
  depends: fuzzer, protocol: 'tap', timeout: 600)
