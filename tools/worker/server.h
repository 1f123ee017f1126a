// The worker is the process that holds LLVM and isl, so that a crash, a hang or a lack of memory in
// them costs the application nothing. This is its side of protocol/wire.h: one thread reads jobs
// from a socket, and a few others run them on the ShapeCompiler of each job's shape. The folder's
// other files serve the commands that need the compiler, such as `loopswap explain`.
#pragma once

#include "protocol/wire.h"

#include <functional>
#include <memory>

namespace loopswap::worker {

/// Does one job of a shape and fills in its result. Called from several threads at once; failures
/// are thrown.
using ShapeHandler = std::function<void(const protocol::Job&, protocol::Reply&)>;
using ShapeOpener = std::function<ShapeHandler(const protocol::ShapeRequest&)>;

/// Whatever goes wrong here must cost the application nothing: not its memory, its time slice or
/// a core file in its directory.
void yieldToApplication();

/// Runs the jobs that arrive on `socket`, and ends the process as soon as it closes.
[[noreturn]] void serve(int socket, const ShapeOpener& open);

/// `Compiler` has the interface of ShapeCompiler.
template <class Compiler> ShapeHandler openWith(const protocol::ShapeRequest& request) {
  using protocol::JobKind;
  return [compiler = std::make_shared<Compiler>(request)](const protocol::Job& job,
                                                          protocol::Reply& reply) {
    switch (job.kind) {
    case JobKind::Describe: reply.description = compiler->description(); break;
    case JobKind::Propose:
      reply.proposal =
          compiler->propose(job.measurements, job.depth, job.planningNs, job.originalNs);
      break;
    case JobKind::Compile: reply.variant = compiler->compile(job.schedule); break;
    case JobKind::Simulate:
      reply.simulation = compiler->simulate(job.schedule, job.indexData);
      break;
    case JobKind::Forget: break;
    }
  };
}

} // namespace loopswap::worker
