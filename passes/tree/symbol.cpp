#include "passes/tree/symbol.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <mutex>

namespace loopswap {
namespace {

struct SymbolTable {
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::mutex mutex;
  absl::node_hash_set<std::string, Hash, std::equal_to<>> texts;
};

const std::string* intern(std::string_view text) {
  // It is never destroyed, since other threads and static trees may still use it at exit.
  static auto* const table = new SymbolTable;
  const std::scoped_lock lock(table->mutex);
  const auto known = table->texts.find(text);
  return known != table->texts.end() ? &*known : &*table->texts.emplace(text).first;
}

} // namespace

Symbol::Symbol(std::string_view text) : text_(intern(text)) {}

Symbol Symbol::primed() const {
  thread_local absl::flat_hash_map<const std::string*, Symbol> known;
  auto entry = known.find(text_);
  if (entry == known.end()) entry = known.emplace(text_, *text_ + '\'').first;
  return entry->second;
}

} // namespace loopswap
