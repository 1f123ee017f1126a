avx2_worker = executable('avx2_worker', 'avx2_worker.cpp',
  dependencies: [pipeline_dep, worker_server_dep])

campaign = ['-B', '-m', 'tests.campaign', '--build', meson.project_build_root()]
campaign_test = {'workdir': meson.project_source_root(), 'timeout': 1200,
  'depends': toolchain + [worker_exe, avx2_worker, parallel_module]}

test('random programs', system_python, args: campaign + ['slice'],
  kwargs: campaign_test)
test('shrunk programs', system_python, args: campaign + ['replay'], protocol: 'tap',
  kwargs: campaign_test)
test('campaign bookkeeping', system_python,
  args: ['-B', '-m', 'unittest', 'tests.campaign.campaign_test'],
  workdir: meson.project_source_root())
