/* LLVM's static constructors would be most of the cost of loading the runtime. This takes them out
   of the loader's list; orc_linker.cpp runs them before it first uses LLVM. */
SECTIONS {
  .loopswap_llvm_constructors : ALIGN(8) {
    HIDDEN(loopswap_llvm_constructors = .);
    KEEP(*libLLVM*.a:*(.init_array))
    HIDDEN(loopswap_llvm_constructors_end = .);
  }
} INSERT BEFORE .init_array;
