subdir('wrapper')
subdir('report')
subdir('cli')
