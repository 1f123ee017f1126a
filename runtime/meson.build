subdir('counters')
