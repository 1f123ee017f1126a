api_sources = files('lifetime.cpp')
api_exports = meson.current_source_dir() / 'exports.map'
