worker_server_lib = static_library('worker_server', 'server.cpp', 'thread_pool.cpp',
  dependencies: wire_dep)
worker_server_dep = declare_dependency(link_with: worker_server_lib,
  dependencies: [wire_dep, threads_dep])

# A long first call waits for the worker, and libLLVM.so takes 25 ms to load. These archives come
# before it on the command line, so it is left out.
worker_llvm_args = ['-L' + llvm['libdir'], '-Wl,--gc-sections', '-Wl,--strip-debug']
worker_llvm_args += run_command(llvm_config, '--link-static', '--libs', 'native', 'passes',
  'irreader', check: true).stdout().split() + ['-lz', '-lzstd']
worker_llvm_args += cpp.get_supported_link_arguments('-fuse-ld=lld')
worker_exe = executable('loopswap-worker',
  'build_module.cpp', 'describe_functions.cpp', 'explain_advice.cpp', 'explain_listing.cpp',
  'imagine_call.cpp', 'main.cpp', '../report/obstacles.cpp', pins_source,
  cpp_args: ['-DLOOPSWAP_BINDIR="@0@"'.format(wrapper_paths['BINDIR']),
    '-DLOOPSWAP_LIBDIR="@0@"'.format(wrapper_paths['LIBDIR'])],
  # Only LLVM's headers: before isl on the command line, libLLVM.so would supply Polly's own isl.
  dependencies: [json_dep, llvm_dep.partial_dependency(compile_args: true, includes: true),
    pipeline_dep, worker_server_dep, wrapper_dep],
  link_args: worker_llvm_args, install: true, install_dir: get_option('libdir') / 'loopswap')
