#include "tools/wrapper/gfortran/translate_module.h"

#include "tools/wrapper/gfortran/declarations.h"

#include <algorithm>

namespace loopswap::gfortran {
namespace {

/// gfortran's own tables and helpers have names that no program can spell.
bool isSpellable(const std::string& name) {
  const auto isAllowed = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  return !name.empty() && std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
         std::ranges::all_of(name, isAllowed);
}

class ModuleWriter {
public:
  ModuleWriter(const std::string& name, const ModuleFile& module, const FindTranslation& find)
      : name_(name), module_(module), findTranslation_(find),
        declarations_(module, [this](const Symbol& type) { provide(type); }) {}

  Translation write() {
    for (const CommonBlock& block : module_.commonBlocks) addCommonBlock(block);
    std::set<std::string> genericNames;
    for (const Generic& generic : module_.generics)
      if (!isConstructor(generic)) {
        genericNames.insert(generic.name);
        addGeneric(generic);
      }
    for (const Generic& generic : module_.operators) addGeneric(generic);
    for (const auto& [name, id] : module_.exports)
      if (isSpellable(name) && !genericNames.contains(name)) addExport(name, symbol(id));
    reserveIncompatibleNames();

    std::string& source = translation_.source;
    source = "module " + name_ + "\n";
    for (const std::string& use : uses_) source += use;
    source += "implicit none\nprivate\n";
    for (const std::string& name : translation_.exports) source += "public :: " + name + "\n";
    source += specification_ + "contains\n" + procedures_ + "end module\n";
    return std::move(translation_);
  }

private:
  [[nodiscard]] const Symbol& symbol(SymbolId id) const { return module_.symbols.at(id); }

  [[nodiscard]] bool isConstructor(const Generic& generic) const {
    return std::ranges::any_of(generic.specifics,
                               [&](SymbolId id) { return symbol(id).flavor == "DERIVED"; });
  }

  void import(const std::string& owner, const std::string& name, const std::string& localName) {
    const std::string only = ", only: " + (localName == name ? "" : localName + " => ") + name;
    if (owner == "__iso_c_binding" || owner == "iso_fortran_env") {
      uses_.insert("use, intrinsic :: " + owner.substr(owner.find('i')) + only + "\n");
      return;
    }
    const Translation* other = isSpellable(owner) ? findTranslation_(owner) : nullptr;
    if (other == nullptr || !other->exports.contains(name))
      throw Incompatible("a part of the module " + owner + " that is not available");
    uses_.insert("use " + owner + only + "\n");
  }

  /// Declares or imports the symbol once, after the types that it needs.
  void provide(const Symbol& wanted) {
    if (wanted.module != name_) return import(wanted.module, wanted.name, wanted.name);
    if (!provided_.insert(&wanted).second) return;
    try {
      declare(wanted);
    } catch (const Incompatible&) {
      provided_.erase(&wanted);
      throw;
    }
  }

  void declare(const Symbol& own) {
    std::string text;
    if (own.flavor == "DERIVED")
      text = declarations_.ofType(own);
    else if (own.flavor == "PARAMETER")
      text = declarations_.ofConstant(own);
    else if (own.flavor == "VARIABLE" && !own.attributes.contains("IN_COMMON"))
      text = declarations_.ofVariable(own);
    else if (own.flavor != "PROCEDURE")
      throw Incompatible("a namelist or common block that cannot be declared");
    else if (own.isModuleProcedure)
      procedures_ += declarations_.ofProcedure(own);
    else if (!own.hasInterface)
      text = declarations_.ofExternalWithoutInterface(own);
    else
      text = (own.attributes.contains("ABSTRACT") ? "abstract interface\n" : "interface\n") +
             declarations_.ofProcedure(own) + "end interface\n";
    specification_ += text;
  }

  /// A block is declared whole or not at all, since each member's place depends on the others.
  void addCommonBlock(const CommonBlock& block) {
    if (!isSpellable(block.name) || symbol(block.first).module != name_) return;
    std::set<const Symbol*> members;
    std::string text;
    try {
      for (SymbolId id = block.first; id != 0 && members.insert(&symbol(id)).second;
           id = symbol(id).nextInCommon)
        text += declarations_.ofVariable(symbol(id)) + "common /" + block.name + "/ " +
                symbol(id).name + "\n";
    } catch (const Incompatible&) {
      return;
    }
    if (!block.bindingLabel.empty())
      text += "bind(c, name='" + block.bindingLabel + "') :: /" + block.name + "/\n";
    specification_ += text;
    provided_.merge(members);
  }

  void addGeneric(const Generic& generic) {
    std::string specifics;
    for (const SymbolId id : generic.specifics) {
      const Symbol& specific = symbol(id);
      try {
        if (specific.module == name_) {
          provide(specific);
          specifics += "procedure :: " + specific.name + "\n";
        } else {
          import(specific.module, generic.name, generic.name);
        }
        translation_.exports.insert(generic.name);
      } catch (const Incompatible& reason) {
        translation_.incompatible.emplace(generic.name, reason.what());
      }
    }
    if (!specifics.empty())
      specification_ += "interface " + generic.name + "\n" + specifics + "end interface\n";
  }

  void addExport(const std::string& name, const Symbol& exported) {
    if (exported.flavor == "MODULE") return;
    try {
      if (exported.module == name_)
        provide(exported);
      else
        import(exported.module, exported.name, name);
      translation_.exports.insert(name);
    } catch (const Incompatible& reason) {
      translation_.incompatible.emplace(name, reason.what());
    }
  }

  /// A name that was merely absent could still be called, or be typed implicitly. As the name of
  /// an empty type, it is an error wherever it is used.
  void reserveIncompatibleNames() {
    for (const auto& [name, reason] : translation_.incompatible)
      if (isSpellable(name) && translation_.exports.insert(name).second)
        specification_ += "type :: " + name + "\nend type\n";
  }

  const std::string& name_;
  const ModuleFile& module_;
  const FindTranslation& findTranslation_;
  Declarations declarations_;
  Translation translation_;
  std::set<const Symbol*> provided_;
  std::set<std::string> uses_;
  std::string specification_;
  std::string procedures_;
};

} // namespace

Translation translateModule(const std::string& name, const ModuleFile& module,
                            const FindTranslation& findTranslation) {
  return ModuleWriter(name, module, findTranslation).write();
}

} // namespace loopswap::gfortran
