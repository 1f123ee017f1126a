// The real worker, but compiling as for a processor that has no AVX-512.
#include "passes/lower/lower.h"
#include "passes/shape_compiler.h"
#include "tools/worker/server.h"

namespace loopswap {
namespace {

struct Avx2Compiler : ShapeCompiler {
  explicit Avx2Compiler(const protocol::ShapeRequest& request)
      : ShapeCompiler(request, hostTargetWithoutAvx512()) {}
};

} // namespace
} // namespace loopswap

int main() {
  using namespace loopswap;
  worker::serve(protocol::workerSocket, worker::openWith<Avx2Compiler>);
}
