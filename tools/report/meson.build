report_lib = static_library('report',
  'merge_traces.cpp', 'read_traces.cpp', 'record_reader.cpp', 'report_json.cpp', 'text_table.cpp',
  'trace.cpp', 'write_text.cpp',
  include_directories: project_includes, dependencies: [fmt_dep, json_dep])
report_dep = declare_dependency(link_with: report_lib, include_directories: project_includes,
  dependencies: [fmt_dep, json_dep])
