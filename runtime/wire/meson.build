wire_lib = static_library('wire', 'module_build.cpp', 'packet.cpp', 'serialize.cpp',
  'unpack_bitcode.cpp', kwargs: runtime_part, dependencies: [json_dep, xxhash_dep, zstd_dep])
wire_dep = declare_dependency(link_with: wire_lib, include_directories: project_includes,
  dependencies: xxhash_dep)
