#include "passes/embed/pack_bitcode.h"

#include "passes/embed/add_slot.h"
#include "passes/embed/markers.h"
#include "protocol/bitcode_pack.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/EndianStream.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// The runtime unpacks all of a pack to get at one region.
constexpr std::size_t largestPack = std::size_t{512} << 10;
/// Bitcode is not aligned to bytes, and only the slow levels find its short repetitions.
constexpr int compressionLevel = 19;

SetVector<GlobalVariable*> slotsInUse(Module& module) {
  SetVector<GlobalVariable*> slots;
  for (GlobalVariable& variable : module.globals())
    if (any_of(variable.users(), [&](const User* user) {
          return markerOf(*user) == Marker::Enter && user->getOperand(0) == &variable;
        }))
      for (GlobalVariable* slot = &variable; slot != nullptr; slot = outerSlotOf(*slot))
        slots.insert(slot);
  return slots;
}

/// Field for field a protocol::BitcodePack.
GlobalVariable* addPack(Module& module, StringRef contents) {
  SmallVector<std::uint8_t> frame;
  compression::zstd::compress(arrayRefFromStringRef(contents), frame, compressionLevel);
  IRBuilder<> values(module.getContext());
  GlobalVariable* bytes = addPrivateConstant(
      module, ConstantDataArray::get(module.getContext(), frame), "loopswap.bitcode");
  bytes->setAlignment(Align(1));
  Constant* fields = ConstantStruct::getAnon(
      {bytes, values.getInt64(frame.size()), Constant::getNullValue(values.getPtrTy())});
  return new GlobalVariable(module, fields->getType(), false, GlobalValue::PrivateLinkage, fields,
                            "loopswap.pack");
}

} // namespace

void packBitcode(Module& module) {
  if (!compression::zstd::isAvailable()) return;
  const SetVector<GlobalVariable*> slots = slotsInUse(module);
  for (ArrayRef<GlobalVariable*> rest = slots.getArrayRef(); !rest.empty();) {
    std::string contents;
    raw_string_ostream out(contents);
    std::size_t count = 0;
    for (; count < rest.size() && contents.size() < largestPack; ++count) {
      const StringRef bitcode = bitcodeOf(*rest[count]);
      support::endian::write<protocol::PackedSize>(out, bitcode.size(), endianness::little);
      out << bitcode;
    }
    GlobalVariable* pack = addPack(module, contents);
    for (GlobalVariable* slot : rest.take_front(count)) packDescriptor(*slot, *pack);
    rest = rest.drop_front(count);
  }
}

} // namespace loopswap::embed
