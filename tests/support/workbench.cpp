#include "tests/support/workbench.h"

#include "passes/lower/lower.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/error.h"
#include "passes/tree/interpret.h"
#include "passes/tree/parse.h"
#include "passes/tree/print.h"
#include "passes/tree/walk.h"
#include "protocol/variant_entry.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <list>
#include <random>
#include <sstream>

namespace loopswap::test {
namespace {

constexpr std::int64_t unknownExtent = 64 << 10;
constexpr std::size_t outputWords = 16;

class Mapping {
public:
  /// `bytes` accessible bytes at the start or the end of some pages between two inaccessible ones.
  Mapping(std::size_t bytes, bool atEnd) : bytes_(bytes) {
    const auto page = static_cast<std::size_t>(getpagesize());
    const std::size_t inner = (bytes + page - 1) / page * page;
    total_ = inner + (2 * page);
    start_ =
        static_cast<char*>(mmap(nullptr, total_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start_ + page, inner, PROT_READ | PROT_WRITE);
    data_ = start_ + page + (atEnd ? inner - bytes : 0);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(start_, total_); }

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::string_view contents() const { return {data_, bytes_}; }

private:
  std::size_t bytes_;
  std::size_t total_;
  char* start_;
  char* data_;
};

void fill(char* data, std::int64_t bytes, Type type, std::mt19937& random) {
  for (std::int64_t at = 0; at + bytesOf(type) <= bytes; at += bytesOf(type)) {
    const std::uint64_t integer = random() % 97;
    const double wide = (static_cast<double>(random() % 2001) - 700) / 999;
    const auto narrow = static_cast<float>(wide);
    const void* value = &integer;
    if (isFloat(type)) value = type == Type::F64 ? static_cast<const void*>(&wide) : &narrow;
    std::memcpy(data + at, value, static_cast<std::size_t>(bytesOf(type)));
  }
}

/// One call's memory.
struct Call {
  Call(const Tree& tree, const protocol::Guard& guard, std::vector<std::uint64_t> inputs,
       bool atEnd)
      : frame(std::move(inputs)) {
    std::mt19937 random(7); // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
    std::map<std::uint32_t, Type> types;
    rewriteAccesses(tree.body, [&](const Access& access) {
      const Array& array = tree.array(access.array);
      if (array.storage == Storage::Memory) types.emplace(array.input, access.type);
      return access;
    });
    for (const auto& [input, type] : types) {
      const Span span = bytesOfInput(guard, input);
      fill(arrays.emplace_back(span.count(), atEnd).data(), span.count(), type, random);
      frame[input] = reinterpret_cast<std::uint64_t>(arrays.back().data() - span.first);
    }
    frame.resize(frame.size() + outputWords);
  }

  [[nodiscard]] Span bytesOfInput(const protocol::Guard& guard, std::uint32_t input) const {
    const auto valueOf = [&](const protocol::InputSum& sum) {
      std::int64_t value = sum.constant;
      for (const protocol::InputTerm& term : sum.terms)
        value += term.factor * static_cast<std::int64_t>(frame[term.input]);
      return value;
    };
    std::optional<Span> span;
    for (const protocol::ByteRange& range : guard.ranges) {
      const Span own{valueOf(range.begin), valueOf(range.end) - 1};
      if (range.base != input || own.count() == 0) continue;
      span = span ? Span{std::min(span->first, own.first), std::max(span->last, own.last)} : own;
    }
    return span.value_or(Span{-unknownExtent / 2, (unknownExtent / 2) - 1});
  }

  [[nodiscard]] std::vector<std::string> results() const {
    std::vector<std::string> all{
        std::to_string(exit),
        std::to_string(error),
        {reinterpret_cast<const char*>(&frame[frame.size() - outputWords]), outputWords * 8}};
    for (const Mapping& array : arrays) all.emplace_back(array.contents());
    return all;
  }

  std::vector<std::uint64_t> frame;
  std::list<Mapping> arrays;
  std::int32_t exit = 0;
  int error = 0;
};

protocol::VariantEntry link(const std::string& object) {
  static const std::unique_ptr<llvm::orc::LLJIT> jit = [] {
    dlopen("libmvec.so.1", RTLD_NOW | RTLD_GLOBAL);
    return llvm::cantFail(llvm::orc::LLJITBuilder().create());
  }();
  static int count = 0;
  llvm::orc::JITDylib& library = llvm::cantFail(jit->createJITDylib(std::to_string(count++)));
  llvm::cantFail(jit->addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  return llvm::cantFail(jit->lookup(library, protocol::variantSymbolName))
      .toPtr<protocol::VariantEntry>();
}

/// Backwards and one at a time, which shows any dependence that a parallel loop carries.
void runBackwards(const protocol::VariantContext* context, std::int64_t first, std::int64_t end,
                  std::int64_t /*grain*/, protocol::ParallelBody body, void* closure) {
  void* threadScratch = *reinterpret_cast<void* const*>(context + 1);
  for (std::int64_t iteration = end; iteration-- > first;)
    body(closure, iteration, iteration + 1, threadScratch);
}

} // namespace

Workbench::Workbench(const std::string& treeText, bool fastMath)
    : raised_(parseTree(treeText)), inputs_(raised_.inputCount) {
  for (std::size_t input = 0; input < inputs_.size(); ++input) inputs_[input] = (input + 1) << 36;
  for (const Parameter& parameter : raised_.parameters)
    inputs_[parameter.input] = static_cast<std::uint64_t>(parameter.typicalValue);
  prepared_ = prepare(raised_, inputs_, fastMath);
}

Tree Workbench::apply(const std::string& schedule) const {
  return applySchedule(prepared_.tree, prepared_.dependences, parseSchedule(schedule));
}

std::string Workbench::loops(const std::string& schedule) const {
  const Tree finished = apply(schedule);
  EXPECT_TRUE(runsAlike(finished)) << schedule;
  std::istringstream words(printBody(finished.body));
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

std::string Workbench::refusal(const std::string& schedule) const {
  try {
    std::ignore = apply(schedule);
  } catch (const Error& error) {
    EXPECT_NE(error.kind(), Error::Kind::Bug) << error.what();
    return error.what();
  }
  return "";
}

testing::AssertionResult Workbench::runsAlike(const Tree& finished) const {
  const LoweredCode code = lower(finished, hostTarget());
  const protocol::VariantEntry entry = link(code.bytes);
  for (const bool atEnd : {false, true}) {
    Call expected(raised_, prepared_.guard, inputs_, atEnd);
    errno = 0;
    expected.exit = interpretTree(raised_, expected.frame.data());
    expected.error = errno;

    Call actual(raised_, prepared_.guard, inputs_, atEnd);
    const Mapping scratch(code.scratchBytes, atEnd);
    const Mapping threadScratch(code.threadScratchBytes, atEnd);
    struct {
      protocol::VariantContext context;
      void* threadScratch;
    } call{{scratch.data(), 0, prepared_.stepCount / 3, runBackwards}, threadScratch.data()};
    errno = 0;
    if (prepared_.stepCount > 0) entry(actual.frame.data(), &call.context);
    call.context.firstStep = std::exchange(call.context.endStep, prepared_.stepCount);
    actual.exit = entry(actual.frame.data(), &call.context);
    actual.error = errno;
    if (actual.results() != expected.results())
      return testing::AssertionFailure() << "the results differ:\n" << printBody(finished.body);
  }
  return testing::AssertionSuccess();
}

} // namespace loopswap::test
