// What an unwinder finds for variants as they come and go.
#include "runtime/jit/linker.h"
#include "runtime/store/store.h"

#include <gtest/gtest.h>

namespace {

struct Bases {
  void* text;
  void* data;
  const void* function;
};

} // namespace

extern "C" const void* findFde(const void* address, Bases* bases) asm("_Unwind_Find_FDE");

namespace loopswap::jit {
namespace {

/// The start of the function whose frame describes this address, or null.
const void* functionAt(const void* address) {
  Bases bases{};
  return findFde(address, &bases) ? bases.function : nullptr;
}

class Frames : public testing::Test {
protected:
  std::unique_ptr<Code> link(const std::string& kind) {
    const std::filesystem::path objects = std::filesystem::path(HOST).parent_path();
    return linker->link(store::readFile(objects / (kind + ".o")), kind, {});
  }

  static const char* entryOf(const Code& code) { return reinterpret_cast<const char*>(code.entry); }

  std::unique_ptr<Linker> linker = makeOrcLinker(Symbols::Off);
};

TEST_F(Frames, LastAsLongAsTheirVariant) {
  const std::unique_ptr<Code> neighbour = link("Plain");
  for (const char* kind : {"Scratch", "Parallel", "Plain"}) {
    std::unique_ptr<Code> code = link(kind);
    const char* entry = entryOf(*code);
    EXPECT_EQ(functionAt(entry), entry);
    code.reset();
    EXPECT_EQ(functionAt(entry), nullptr);
    EXPECT_EQ(functionAt(entryOf(*neighbour) + 1), entryOf(*neighbour));
  }
}

TEST_F(Frames, CoverEveryFunction) {
  const std::unique_ptr<Code> code = link("Parallel");
  const void* loopBody = functionAt(entryOf(*code) + code->bytes - 1);
  EXPECT_NE(loopBody, nullptr);
  EXPECT_NE(loopBody, entryOf(*code));
}

TEST_F(Frames, AreLeftOutOnceTheAreaIsFull) {
  std::vector<std::unique_ptr<Code>> all;
  do all.push_back(link("Plain"));
  while (functionAt(entryOf(*all.back())) != nullptr);
  all.pop_back();
  EXPECT_GT(all.size(), 100);
  for (const auto& code : all) ASSERT_EQ(functionAt(entryOf(*code) + 1), entryOf(*code));
}

} // namespace
} // namespace loopswap::jit
