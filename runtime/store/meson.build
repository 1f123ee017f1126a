store_lib = static_library('store', 'entry.cpp', 'store.cpp',
  kwargs: runtime_part, dependencies: [json_dep, xxhash_dep])
store_dep = declare_dependency(link_with: store_lib, dependencies: wire_dep)
