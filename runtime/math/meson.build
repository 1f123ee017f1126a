# The routines are also linked into applications, with their winners. Their error bounds hold only
# if each operation is rounded as it is written.
math_part = runtime_part + {'override_options': [
  'optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false']}
math_args = ['-ffp-contract=off', '-fno-fast-math', '-fno-exceptions', '-g0']
# gcc 12 warns of the undefined vectors in its own intrinsics.
if cpp.get_id() == 'gcc'
  math_args += ['-Wno-uninitialized', '-Wno-maybe-uninitialized']
endif
math_instruction_sets = host_machine.cpu_family() != 'x86_64' ? {} : {
  'avx2': ['-mavx2', '-mfma', '-mno-avx512f'], 'avx512': ['-mavx512f', '-mavx512dq', '-mfma']}

math_objects = [static_library('known_library', 'known_library.cpp',
  kwargs: math_part, cpp_args: math_args).extract_all_objects(recursive: false)]
foreach name, flags : math_instruction_sets
  math_objects += static_library('math_' + name, 'entry_points.cpp',
    kwargs: math_part, cpp_args: math_args + flags).extract_all_objects(recursive: false)
endforeach
math_lib = static_library('math', 'routines.cpp',
  kwargs: runtime_part, objects: math_objects, link_with: libc_lib)
