#include "passes/embed/listing.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/AbstractCallSite.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr int formatVersion = 1;
constexpr unsigned deepestSearch = 8;

/// Guesses the constant that a value has: a hint for `explain`, never a fact to compile with.
class ConstantGuesser {
public:
  explicit ConstantGuesser(Module& module) : module_(module), layout_(module.getDataLayout()) {}

  Constant* valueOf(Value* value, unsigned depth = deepestSearch) {
    value = passedByCaller(value);
    if (auto* constant = dyn_cast<ConstantInt>(value)) return constant;
    auto* instruction = dyn_cast<Instruction>(value);
    if (instruction == nullptr || depth == 0) return nullptr;
    if (isa<LoadInst>(instruction))
      return contentsOf(instruction->getOperand(0), 0, value->getType(), depth - 1);
    if (!isa<BinaryOperator, CastInst, CmpInst, SelectInst>(instruction)) return nullptr;
    SmallVector<Constant*> operands;
    for (Value* operand : instruction->operands()) operands.push_back(valueOf(operand, depth - 1));
    if (is_contained(operands, nullptr)) return nullptr;
    return ConstantFoldInstOperands(instruction, operands, layout_);
  }

  Constant* contentsOf(Value* address, std::int64_t offset, Type* type,
                       unsigned depth = deepestSearch) {
    const auto [object, position] = resolve(address, offset);
    bool stored = false;
    for (Function& function : module_)
      for (Instruction& instruction : instructions(function))
        if (auto* store = dyn_cast<StoreInst>(&instruction);
            store != nullptr && store->getValueOperand()->getType() == type &&
            resolve(store->getPointerOperand(), 0) == std::pair(object, position)) {
          stored = true;
          if (Constant* value = valueOf(store->getValueOperand(), depth / 2)) return value;
        }
    auto* global = dyn_cast<GlobalVariable>(object);
    if (stored || global == nullptr || !global->hasInitializer()) return nullptr;
    Constant* initial = ConstantFoldLoadFromConst(global->getInitializer(), type,
                                                  APInt(64, position, true), layout_);
    // A zero is only waiting to be set.
    return initial != nullptr && !initial->isNullValue() ? initial : nullptr;
  }

private:
  /// What the first caller passes for a parameter, through OpenMP's fork too.
  static Value* passedByCaller(Value* value) {
    for (unsigned depth = 0; depth < deepestSearch && isa<Argument>(value); ++depth) {
      const auto* parameter = cast<Argument>(value);
      for (const Use& use : parameter->getParent()->uses())
        if (const AbstractCallSite call(&use);
            call && parameter->getArgNo() < call.getNumArgOperands())
          if (Value* passed = call.getCallArgOperand(parameter->getArgNo())) value = passed;
    }
    return value;
  }

  std::pair<Value*, std::int64_t> resolve(Value* address, std::int64_t offset) {
    for (unsigned depth = 0; depth < deepestSearch; ++depth) {
      std::int64_t step = 0;
      Value* base = passedByCaller(GetPointerBaseWithConstantOffset(address, step, layout_));
      offset += step;
      if (std::exchange(address, base) == base) break;
    }
    return {address, offset};
  }

  Module& module_;
  const DataLayout& layout_;
};

json::Value text(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

json::Array texts(const std::vector<std::string>& all) { return json::Array(map_range(all, text)); }

std::string spell(const Type& type) {
  if (type.isPointerTy()) return "ptr";
  return (type.isIntegerTy() ? "i" : "f") + std::to_string(type.getScalarSizeInBits());
}

json::Object describe(const Input& input, ConstantGuesser& guesser) {
  constexpr std::array roles = {"data", "pointer", "size", "bound"};
  json::Object entry{{"name", input.name},
                     {"role", roles[static_cast<std::size_t>(input.role)]},
                     {"type", spell(*input.type)}};
  if (!input.type->isIntegerTy() || input.host == nullptr) return entry;
  const Constant* guess = input.source == Source::Cell
                              ? guesser.contentsOf(input.host, input.offset, input.type)
                              : guesser.valueOf(input.host);
  if (const auto* value = dyn_cast_or_null<ConstantInt>(guess))
    entry["value"] = value->getSExtValue();
  return entry;
}

/// Flang does not put the file's name in the module's.
std::string sourceOf(const Module& module) {
  const auto units = module.debug_compile_units();
  if (module.getSourceFileName() == "FIRModule" && !units.empty())
    return (*units.begin())->getFilename().str();
  return module.getSourceFileName();
}

} // namespace

ListingWriter::ListingWriter(std::string directory, Module& module,
                             const KernelSelection& selection)
    : directory_(std::move(directory)), module_(&module), source_(sourceOf(module)),
      kernels_(selection.selectedNames), functions_(kernels_) {
  append_range(functions_, selection.otherNames);
}

void ListingWriter::add(const RegionCopy& region) {
  ConstantGuesser guesser(*module_);
  json::Array inputs;
  for (const Input& input : region.inputs) inputs.push_back(describe(input, guesser));
  for (const WatchedInput& cell : region.watched)
    (*inputs[cell.addressInput].getAsObject())["watched"] = true;
  regions_.push_back({json::Object{{"kernel", text(region.kernelName)},
                                   {"file", text(fileOf(*region.kernel->function))},
                                   {"line", region.line},
                                   {"loop_depth", region.loopDepth},
                                   {"fast", region.kernel->fast},
                                   {"output_count", region.outputCount},
                                   {"inputs", std::move(inputs)}},
                      region.bitcode});
}

void ListingWriter::write(const RegionTable& table, std::vector<SkippedLoop> skipped) {
  json::Array regions;
  for (auto [record, entry] : zip_equal(table.records, regions_)) {
    const bool isInner = record.outer && !table.records[*record.outer].withdrawn();
    const bool isPartOfRun = isInner && table.records[*record.outer].isRun;
    if (record.withdrawn()) {
      if (!record.isRun && (!isInner || isPartOfRun)) skipped.push_back(record.loop);
      continue;
    }
    if (record.isRun) entry.description["run"] = true;
    if (isInner)
      entry.description[isPartOfRun ? "run_line" : "outer_line"] =
          table.records[*record.outer].loop.line;
    entry.description["bitcode"] =
        text(writeFile(std::to_string(regions.size()) + ".bc", entry.bitcode));
    regions.push_back(std::move(entry.description));
  }
  llvm::sort(skipped, [](const auto& a, const auto& b) { return a.line < b.line; });
  json::Array loops;
  for (const SkippedLoop& loop : skipped)
    loops.push_back(json::Object{{"kernel", text(loop.kernel)},
                                 {"file", text(loop.file)},
                                 {"line", loop.line},
                                 {"reason", text(loop.reason)},
                                 {"reason_line", loop.reasonLine}});
  const json::Value listing =
      json::Object{{"format", formatVersion},       {"source", text(source_)},
                   {"kernels", texts(kernels_)},    {"functions", texts(functions_)},
                   {"regions", std::move(regions)}, {"skipped", std::move(loops)}};
  writeFile("json", formatv("{0:2}\n", listing).str());
}

std::string ListingWriter::writeFile(const std::string& suffix, StringRef contents) {
  const std::string path = directory_ + "/" + sys::path::filename(source_).str() + "." + suffix;
  if (Error error = writeToOutput(path, [&](raw_ostream& out) {
        out << contents;
        return Error::success();
      }))
    errs() << "loopswap: warning: " << toString(std::move(error)) << '\n';
  return path;
}

} // namespace loopswap::embed
