#include "passes/shape_compiler.h"
#include "tools/worker/build_module.h"
#include "tools/worker/explain_listing.h"
#include "tools/worker/server.h"

#include <cstdio>
#include <cstdlib>
#include <string_view>

int main(int argc, char** argv) {
  using namespace loopswap;
  // hwloc's plugins describe devices, not caches, and a first call would wait while they load.
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "serve") worker::serve(protocol::workerSocket, worker::openWith<ShapeCompiler>);
  if (command == "build") worker::buildModule(protocol::workerSocket);
  if (command == "explain" && argc == 3) return worker::explainListing(argv[2]);
  std::fputs("loopswap-worker is started by loopswap; see `loopswap --help`\n", stderr);
  return 2;
}
