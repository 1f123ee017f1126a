subdir('wrapper')
