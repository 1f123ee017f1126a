subdir('fixture')
