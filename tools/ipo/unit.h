// What the link step knows of an object that has saved its IR.
#pragma once

#include "tools/ipo/link_input.h"

#include <map>

namespace loopswap::ipo {

using Symbols = std::set<std::string>;

/// A function that can be copied into another module.
struct Export {
  /// It, and the local functions and constants that go with it, by their places in the module.
  std::vector<unsigned> parts;
  /// The symbols that the parts refer to, and those among them that are called.
  Symbols references;
  Symbols callees;
  /// In instructions, before any optimization.
  unsigned size = 0;
  bool hasLoops = false;
  bool isKernel = false;
  /// In a shared library, the loader may then bind calls of it to another definition.
  bool isVisible = false;
};

/// The calls of other files' functions in a kernel, and in the local functions that it calls.
struct KernelCalls {
  Symbols inLoops;
  /// Once for each call.
  std::vector<std::string> outsideLoops;
  /// The kernel's own, outermost ones.
  unsigned loops = 0;
};

struct Unit {
  LinkInput* input = nullptr;
  std::size_t member = 0;
  ObjectContents contents;

  // The rest is empty if the object has saved no IR.
  std::string digest;
  /// Code can move only between units that agree in this.
  std::string dialect;
  bool isFortran = false;
  std::vector<std::string> options;
  std::vector<std::string> variables;
  std::map<std::string, Export> exports;
  std::vector<KernelCalls> kernels;
  /// Imported code must not use these: local names, and constants that it could not fold in its own
  /// file.
  Symbols privateNames;
};

} // namespace loopswap::ipo
