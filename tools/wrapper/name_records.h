// The records that the plugin leaves in each object, as the linker has joined them.
#pragma once

#include "passes/embed/plugin_interface.h"

namespace loopswap::wrapper {

struct NameRecord {
  embed::RecordKind kind;
  embed::Language language;
  std::string name;
};

/// Empty if the file is no 64-bit ELF file.
std::vector<NameRecord> readRecords(const std::string& path);

} // namespace loopswap::wrapper
