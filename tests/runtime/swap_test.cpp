// Swapping under many callers. It is a program of its own, so that sanitizers build little for it.
#include "runtime/dispatch/dispatcher.h"
#include "runtime/engine/process/process_host.h"
#include "runtime/jit/loaded_code.h"
#include "tests/runtime/fixture/region.h"

#include <gtest/gtest.h>

#include <thread>

namespace loopswap::fixture {
namespace {

using namespace protocol;

/// Code that notices being run after it was freed.
struct FragileCode : jit::Code {
  static inline std::array<std::atomic<int>, 2> copies;
  static inline std::atomic<int> usesAfterFree;
  template <int Kind> static std::int32_t run(Word* frame, const VariantContext* context) {
    update(frame, *context);
    if (frame[N] > 1) std::this_thread::sleep_for(std::chrono::microseconds(1));
    usesAfterFree += copies[Kind] == 0;
    return 1;
  }
  explicit FragileCode(int kind) : kind(kind) {
    ++copies[kind];
    entry = kind == 0 ? run<0> : run<1>;
  }
  ~FragileCode() override { --copies[kind]; }
  int kind;
};

struct FragileLinker : jit::Linker {
  std::unique_ptr<jit::Code> link(std::span<const std::uint8_t>, const std::string&,
                                  std::span<const protocol::MathFunction>) override {
    return std::make_unique<FragileCode>(count++ % 2);
  }
  int count = 0;
};

// SWAP_TEST_SCALE=100 makes it 100 million calls through 10,000 swaps.
TEST(Dispatch, ThreadsGetRightResultsThroughSwaps) {
  const char* scaleText = std::getenv("SWAP_TEST_SCALE");
  const int scale = scaleText ? std::stoi(scaleText) : 1;
  engine::ProcessHost host({});
  dispatch::Dispatcher dispatcher(host, {.tunes = false});
  RegionDescriptor region = descriptor;
  const std::array bounds{InputRole::Bound, InputRole::Pointer, InputRole::Pointer};
  region.inputRoles = bounds.data();
  RegionSlot slot{.armed = 1, .descriptor = &region};
  std::atomic<bool> swapping = true;
  std::atomic<std::int64_t> variantCalls = 0;
  const auto caller = [&] {
    std::array<std::uint32_t, 4> data{1, 2, 3, 4};
    std::array expected = data;
    std::int64_t ran = 0;
    for (int call = 0; call < 62'500 * scale || swapping; ++call) {
      std::array frame{Word(1 + (call % 256 == 0)), reinterpret_cast<Word>(data.data()),
                       reinterpret_cast<Word>(&data[2])};
      Probe probe;
      const std::int32_t verdict = dispatcher.enter(slot, frame.data(), probe);
      if (verdict <= 0) update(frame.data(), {});
      if (verdict == runOriginalThenLeave) dispatcher.leave(probe);
      update(0, std::int64_t(frame[N]), expected.data(), &expected[2]);
      ran += verdict > 0;
    }
    variantCalls += ran;
    EXPECT_EQ(data, expected);
  };

  FragileLinker linker;
  jit::LoadedCode code(linker, dispatcher.hazardSlots());
  const dispatch::Contract contract;
  std::vector<std::jthread> callers(16);
  for (std::jthread& thread : callers) thread = std::jthread(caller);
  while (!dispatcher.regions().newest() || !dispatcher.regions().newest()->lastSizes.load())
    std::this_thread::sleep_for(std::chrono::microseconds(1));
  dispatch::Shape& shape = dispatcher.regions().newest()->lastSizes.load()->first;
  shape.contract = &contract;
  for (int swap = 1; swap <= 100 * scale; ++swap) {
    auto* variant = dispatcher.arena().make<dispatch::Variant>();
    variant->id = swap;
    code.load(*variant, {}, "", {});
    if (dispatch::Variant* old = shape.incumbent.exchange(variant); old->id != 0)
      code.withdraw(*old);
    for (code.freeUnused(); FragileCode::copies[swap % 2] > 0 || variant->calls == 0;
         code.freeUnused())
      std::this_thread::sleep_for(std::chrono::microseconds(1));
  }
  swapping = false;
  callers.clear();
  EXPECT_EQ(FragileCode::usesAfterFree, 0);
  EXPECT_GT(variantCalls, 100 * scale);
}

} // namespace
} // namespace loopswap::fixture
