mpi_dep = dependency('ompi-c', required: false, include_type: 'system')
if mpi_dep.found()
  mpi_dep = declare_dependency(dependencies: mpi_dep, compile_args: '-DOMPI_SKIP_MPICXX')
  mpi_lib = shared_library('loopswap-mpi', 'share.cpp',
    include_directories: project_includes, dependencies: [mpi_dep, runtime_dep],
    # Debian wants every shared library to name the C library, even if it calls none of it.
    link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
      '-Wl,--push-state,--no-as-needed,-lc,--pop-state'],
    link_depends: 'exports.map',
    version: '1.0.0', soversion: '1', install: true, install_rpath: '$ORIGIN')
  install_headers('../../include/loopswap/loopswap_mpi.h', subdir: 'loopswap')
endif
