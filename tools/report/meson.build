report_page = custom_target('report_page',
  input: ['page/page.html', 'page/page.css', get_option('chartjs'),
    'page/format.js', 'page/elements.js', 'page/sortable_table.js', 'page/address.js',
    'page/charts.js', 'page/loop_table.js', 'page/variant_table.js', 'page/shape_view.js',
    'page/overview.js'],
  output: 'page.cpp',
  command: [find_program('python3'), files('embed_page.py'), '@OUTPUT@', '@INPUT@'])

report_lib = static_library('report',
  'apply_profile.cpp', 'diagnose_place.cpp', 'compare_runs.cpp', 'coverage.cpp', 'csv.cpp', 'diagnosis.cpp', 'late_calls.cpp',
  'measure_peak.cpp', 'merge_traces.cpp', 'nesting.cpp', 'note_groups.cpp', 'obstacles.cpp', 'overview_text.cpp',
  'read_traces.cpp', 'record_reader.cpp', 'report_json.cpp', 'source_excerpt.cpp',
  'source_loops.cpp', 'text_table.cpp', 'trace.cpp', 'write_csv.cpp', 'write_html.cpp',
  'write_perfetto.cpp', 'write_summary.cpp', 'write_text.cpp', report_page,
  include_directories: project_includes, dependencies: [fmt_dep, json_dep])
report_dep = declare_dependency(link_with: report_lib, include_directories: project_includes,
  dependencies: [fmt_dep, json_dep])
