# Small tools that several folders of the runtime and of tools/ share, each of which stands alone:
# descriptors, threads, signal masks, text and lock-free memory. They know nothing of regions or
# tuning, and include no other folder of the runtime.
support_lib = static_library('support', 'arena.cpp', kwargs: runtime_part)
