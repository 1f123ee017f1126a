worker_server_lib = static_library('worker_server', 'server.cpp',
  dependencies: [wire_dep, tbb_dep])
worker_server_dep = declare_dependency(link_with: worker_server_lib,
  dependencies: [wire_dep, tbb_dep, threads_dep])

worker_exe = executable('loopswap-worker', 'explain_listing.cpp', 'main.cpp',
  dependencies: [json_dep, pipeline_dep, worker_server_dep],
  install: true, install_dir: get_option('libdir') / 'loopswap')
