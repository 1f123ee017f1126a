#include "runtime/engine/storage/store_cache.h"

#include <cmath>

namespace loopswap::engine {
namespace {

/// Each differing setting counts as much as a size that is some twenty times off.
double distance(const store::Key& a, const store::Key& b) {
  double total = 3.0 * ((a.cpu != b.cpu) + (a.threads != b.threads) + (a.inputs != b.inputs));
  const auto magnitude = [](protocol::Word size) {
    return std::log1p(std::abs(static_cast<double>(static_cast<std::int64_t>(size))));
  };
  for (std::size_t i = 0; i < a.sizes.size() && a.inputs == b.inputs; ++i)
    total += std::abs(magnitude(a.sizes[i]) - magnitude(b.sizes[i]));
  return total;
}

} // namespace

StoreCache::StoreCache(Context& context) : context_(context) {
  if (!context.config.store.empty() && context.config.mode != Mode::Stress)
    store_.emplace(context.config.store);
}

std::map<std::string, store::Entry>& StoreCache::entriesOf(const std::string& region,
                                                           bool refresh) {
  const auto [known, isNew] = entries_.try_emplace(region);
  if (!store_ || (!isNew && !refresh)) return known->second;
  store::Listing listing = store_->load(region);
  for (const std::string& problem : listing.problems)
    context_.warn("store", "ignoring a stored entry, which will be tuned again: " + problem);
  for (store::Entry& entry : listing.entries) remember(std::move(entry));
  return known->second;
}

// A shape with parameters may have been timed on another call than the one that was estimated.
void StoreCache::correctEstimatesBy(const store::Entry& entry) {
  const protocol::Candidate& winner = entry.winner.candidate;
  if (entry.compiler == context_.compilerIdentity && entry.key.cpu == context_.node.cpu &&
      entry.key.threads == 1 && winner.schedule != protocol::originalSchedule &&
      !winner.isGuessed && std::ranges::count(entry.request.roles, protocol::InputRole::Bound) == 0)
    context_.correction.note(entry.key.region, store::nameOf(entry),
                             winner.predictedNs / winner.correction, entry.winnerNs);
}

void StoreCache::remember(store::Entry entry) {
  correctEstimatesBy(entry);
  if (entry.compiler != context_.compilerIdentity || context_.config.mode == Mode::Verify)
    store::dropObject(entry);
  auto& entries = entriesOf(entry.key.region);
  const std::string name = store::nameOf(entry);
  entries.insert_or_assign(name, std::move(entry));
}

std::vector<const store::Entry*> StoreCache::find(const store::Key& key, bool refresh) {
  std::vector<const store::Entry*> found;
  for (const auto& [name, entry] : entriesOf(key.region, refresh))
    if (entry.key == key) found.push_back(&entry);
  std::ranges::sort(found, std::greater(), [](auto* entry) { return store::strictnessOf(*entry); });
  return found;
}

const store::Entry* StoreCache::nearest(const store::Key& key) {
  const store::Entry* best = nullptr;
  for (const auto& [name, entry] : entriesOf(key.region))
    if (entry.key.fastMath == key.fastMath &&
        entry.winner.candidate.schedule != protocol::originalSchedule &&
        (!best || distance(entry.key, key) < distance(best->key, key)))
      best = &entry;
  return best;
}

std::string StoreCache::whyNotFound(const store::Key& key) {
  if (!store_) return {};
  std::string reason = "the store has no entry for this code";
  double least = HUGE_VAL;
  for (const auto& [name, entry] : entriesOf(key.region)) {
    const store::Key& other = entry.key;
    if (other == key && !entry.described) return "earlier runs were too brief to find a winner";
    if (other == key && entry.compiler.empty())
      return "the stored schedule is compiled again: its object is from another release, from "
             "a store that others can write or an export, or is not to be trusted in verify mode";
    if (distance(other, key) >= least) continue;
    least = distance(other, key);
    reason = "the nearest stored entry is for ";
    reason += other.cpu != key.cpu             ? "another CPU, " + other.cpu
              : other.fastMath != key.fastMath ? "the other floating-point mode"
              : other.threads != key.threads   ? "another number of threads"
              : other != key                   ? "other sizes"
                                               : "pointers that overlap in another way";
  }
  return reason;
}

bool StoreCache::keepsObjects(const std::string& region) const {
  return store_ && writable_ && store_->keepsObjects(region);
}

void StoreCache::noteUse(const std::vector<store::Address>& addresses) const {
  if (store_ && writable_) store_->noteUse(context_.node.program, addresses);
}

// An entry without a description has no guard, so its name may differ from its successor's.
void StoreCache::removePlaceholder(const store::Entry& successor) {
  const store::Address address{successor.key.region, store::nameOf({.key = successor.key})};
  auto& entries = entriesOf(address.region);
  const auto found = entries.find(address.name);
  if (found == entries.end() || found->second.described) return;
  entries.erase(found);
  if (store_ && address.name != store::nameOf(successor)) store_->remove(address);
}

void StoreCache::save(store::Entry entry) {
  try {
    if (store_ && writable_) store_->save(entry);
    if (store_ && writable_ && entry.described) removePlaceholder(entry);
  } catch (const std::runtime_error& error) {
    writable_ = false;
    context_.warn("store", std::string("cannot write to the store: ") + error.what());
  }
  remember(std::move(entry));
}

} // namespace loopswap::engine
