#include "passes/embed/simplify_static_arrays.h"

#include "passes/embed/add_slot.h"
#include "passes/embed/locate_regions.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Operator.h>

#include <map>

namespace loopswap::embed {
namespace {

using namespace llvm;

struct Element {
  Type* type = nullptr;
  SmallVector<LoadInst*> loads;
  SmallVector<StoreInst*> stores;
};

struct Accesses {
  std::map<std::int64_t, Element> elements; ///< By offset.
  SmallVector<const User*> markers;         ///< Those that are passed the array.
};

/// Returns false if the address is used for anything but plain accesses at constant offsets.
bool addAccesses(Value& address, std::int64_t offset, const DataLayout& layout, Accesses& found) {
  return all_of(address.uses(), [&](Use& use) {
    User* user = use.getUser();
    if (markerOf(*user)) {
      found.markers.push_back(user);
      return true;
    }
    if (auto* step = dyn_cast<GEPOperator>(user)) {
      APInt distance(64, 0);
      return step->accumulateConstantOffset(layout, distance) &&
             addAccesses(*step, offset + distance.getSExtValue(), layout, found);
    }
    auto* load = dyn_cast<LoadInst>(user);
    auto* store = dyn_cast<StoreInst>(user);
    if (!(load && load->isSimple()) &&
        !(store && store->isSimple() && use.getOperandNo() == StoreInst::getPointerOperandIndex()))
      return false;
    Element& element = found.elements[offset];
    if (load != nullptr) element.loads.push_back(load);
    if (store != nullptr) element.stores.push_back(store);
    Type* before = std::exchange(element.type, getLoadStoreType(user));
    return before == nullptr || before == element.type;
  });
}

bool areApart(const std::map<std::int64_t, Element>& elements, const DataLayout& layout) {
  std::int64_t end = 0;
  return all_of(elements, [&](const auto& entry) {
    const auto bytes = std::int64_t(layout.getTypeStoreSize(entry.second.type).getKnownMinValue());
    return entry.first >= std::exchange(end, entry.first + bytes);
  });
}

class StaticArraySimplifier {
public:
  explicit StaticArraySimplifier(RegionTable& regions) : regions_(regions) {}

  void simplify(GlobalVariable& array) {
    const DataLayout& layout = array.getDataLayout();
    Accesses accesses;
    if (!addAccesses(array, 0, layout, accesses) || accesses.markers.empty() ||
        !areApart(accesses.elements, layout))
      return;
    SmallPtrSet<const EmbeddedRegion*, 4> aroundUsers;
    for (const User* marker : accesses.markers)
      aroundUsers.insert_range(regions_.around(regions_.at(*marker)));
    for (auto& [offset, element] : accesses.elements) {
      Constant* initial = ConstantFoldLoadFromConst(array.getInitializer(), element.type,
                                                    APInt(64, offset), layout);
      const bool neverChanges =
          initial != nullptr && all_of(element.stores, [&](const StoreInst* store) {
            return store->getValueOperand() == initial;
          });
      if (!neverChanges && !element.loads.empty()) continue;
      for (LoadInst* load : element.loads) {
        load->replaceAllUsesWith(initial);
        erase(*load);
      }
      for (StoreInst* store : element.stores) removeFromOriginal(*store, aroundUsers);
    }
  }

  SmallSetVector<Function*, 4> changed;

private:
  void erase(Instruction& access) {
    changed.insert(access.getFunction());
    access.eraseFromParent();
  }

  /// A store outside of an original stays, since a variant may load what the original was handed.
  /// So does one that is only in originals around a region that uses the array.
  void removeFromOriginal(StoreInst& store,
                          const SmallPtrSetImpl<const EmbeddedRegion*>& aroundUsers) {
    const auto [known, isNew] = located_.try_emplace(store.getFunction());
    if (isNew) known->second = locateRegions(*store.getFunction(), regions_);
    SmallVector<GlobalVariable*> slots;
    bool removable = false;
    for (const auto& [region, presence] : known->second)
      for (const auto& [armed, blocks] : presence.copies)
        if (blocks.contains(store.getParent())) {
          slots.push_back(cast<GlobalVariable>(armed->getArgOperand(0)));
          removable |= !aroundUsers.contains(region);
        }
    if (!removable) return;
    for (GlobalVariable* slot : slots) addFlag(*slot, protocol::OmitsDeadStores);
    erase(store);
  }

  RegionTable& regions_;
  std::map<const Function*, MapVector<EmbeddedRegion*, Presence>> located_;
};

} // namespace

SmallSetVector<Function*, 4> simplifyStaticArrays(Module& module, RegionTable& regions) {
  StaticArraySimplifier simplifier(regions);
  for (GlobalVariable& array : module.globals())
    if (array.hasLocalLinkage() && array.hasDefinitiveInitializer() && !array.isConstant())
      simplifier.simplify(array);
  return std::move(simplifier.changed);
}

} // namespace loopswap::embed
