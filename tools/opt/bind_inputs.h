// From the options that describe a call to the values of its inputs. These throw a BadInput error
// for an option that names no input or gives it a wrong value.
#pragma once

#include "protocol/embedded_region.h"
#include "tools/opt/options.h"
#include "tools/opt/read_ir.h"
#include "tools/opt/synthetic_call.h"

namespace loopswap::opt {

struct BoundInputs {
  CallSetup setup;
  std::vector<protocol::Word> values;
  /// Empty for a tree.
  std::vector<protocol::InputRole> roles;
};

BoundInputs bindInputs(const Options& options, const Tree& tree);
BoundInputs bindInputs(const Options& options, const IrRegion& region);

} // namespace loopswap::opt
