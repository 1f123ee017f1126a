gtest_deps = [dependency('gtest', main: true), dependency('gmock')]

subdir('tree')
subdir('embed')
subdir('raise')
subdir('analysis')
subdir('transform')
subdir('model')
subdir('plan')
subdir('lower')
subdir('counters')
subdir('runtime')
subdir('tools')
subdir('programs')
