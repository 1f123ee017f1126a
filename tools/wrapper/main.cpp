// loopswap-cc, loopswap-c++ and loopswap-fortran, for CC=, CXX= and FC=.
#include "tools/wrapper/wrapper.h"

int main(int count, char** arguments) {
  using namespace loopswap::wrapper;
  return runCompiler(CompilerDriver::LOOPSWAP_COMPILER, {arguments + 1, arguments + count},
                     Unnamed::EveryFunction);
}
