subdir('wrapper')
subdir('worker')
subdir('report')
subdir('cli')
