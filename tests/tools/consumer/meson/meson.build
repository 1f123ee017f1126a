project('consumer', 'c', default_options: 'optimization=2')

executable('consumer', 'marked.c', dependencies: dependency('loopswap-plugin'))
