api_sources = files('control.cpp', 'exchange.cpp', 'lifetime.cpp')
api_exports = meson.current_source_dir() / 'exports.map'

install_headers(
  '../../include/loopswap/loopswap.f90',
  '../../include/loopswap/loopswap.h',
  '../../include/loopswap/loopswap.hpp',
  subdir: 'loopswap')
