// From a schedule to code that can run in the application's process. Compiling happens behind the
// Compiler interface, in a worker process (worker_client.h), so that a crash or a hang in LLVM
// costs one job. The Linker (linker.h) maps the object that comes back, and LoadedCode frees it
// once no thread is inside it. The engine sees only the two interfaces, which tests replace.
#pragma once

#include "protocol/wire.h"

namespace loopswap::jit {

/// Runs jobs somewhere else. No method waits for one.
class Compiler {
public:
  virtual ~Compiler() = default;
  /// Whether a job can be submitted now. One that the application waits for always can.
  virtual bool admits(bool urgent) = 0;
  /// `request` describes the job's shape. The job gets a reply, whatever happens.
  virtual void submit(protocol::Job job, const protocol::ShapeRequest& request) = 0;
  /// Frees what is kept about a shape. Jobs for it may still follow.
  virtual void forget(std::uint64_t shape) = 0;
  virtual std::vector<protocol::Reply> collect() = 0;
  /// The processor time that jobs have used since the last call, the unfinished ones included.
  virtual double takeProcessorNs() = 0;
  /// While it is suspended, jobs use no processor and cannot time out. Repeat the call now and
  /// then.
  virtual void setSuspended(bool suspended) = 0;
  /// Why every job will fail from now on, or empty.
  [[nodiscard]] virtual std::string breakdown() const = 0;
  /// Equal only for compilers that give the same objects.
  [[nodiscard]] virtual std::string identity() const = 0;
};

} // namespace loopswap::jit
