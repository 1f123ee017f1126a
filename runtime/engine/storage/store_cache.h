// The engine's copy of the store, read one region at a time. A store that fails costs one warning.
#pragma once

#include "runtime/engine/context/context.h"
#include "runtime/store/store.h"

namespace loopswap::engine {

/// Whether the entry can be used without the worker.
inline bool hasObject(const store::Entry& entry) {
  return entry.described && !entry.compiler.empty();
}

class StoreCache {
public:
  explicit StoreCache(Context& context);

  /// The entries for exactly this key. Their objects are present only if they can be loaded.
  /// With `refresh`, the store is read again.
  std::vector<const store::Entry*> find(const store::Key& key, bool refresh = false);
  /// The entry of the same region, with a variant as its winner, whose sizes are nearest. Or null.
  const store::Entry* nearest(const store::Key& key);
  /// Why the store has no object for this key, or empty if there is no store.
  std::string whyNotFound(const store::Key& key);

  /// Keeps the entry for this process, without writing it.
  void remember(store::Entry entry);
  void save(store::Entry entry);
  /// Whether a later run would find an object that this one saves.
  [[nodiscard]] bool keepsObjects(const std::string& region) const;
  /// Has the program's next run load these as it starts.
  void noteUse(const std::vector<store::Address>& addresses) const;

private:
  void correctEstimatesBy(const store::Entry& entry);
  void removePlaceholder(const store::Entry& successor);
  std::map<std::string, store::Entry>& entriesOf(const std::string& region, bool refresh = false);

  Context& context_;
  std::optional<store::Store> store_;
  bool writable_ = true;
  /// By region, and then by name.
  std::map<std::string, std::map<std::string, store::Entry>> entries_;
};

} // namespace loopswap::engine
