#include "tools/report/read_traces.h"

#include "tools/report/merge_traces.h"
#include "tools/report/record_reader.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

namespace loopswap::report {
namespace {

constexpr std::size_t namedDamagedLines = 3;

class FileReader {
public:
  FileReader(std::string name, std::size_t sampleLimit, TraceMerger& merger)
      : name_(std::move(name)), sampleLimit_(sampleLimit), merger_(merger) {}

  void read(std::istream& in) {
    std::string line;
    while (std::getline(in, line)) {
      ++lineNumber_;
      if (line.find_first_not_of(" \t\r") != std::string::npos) readLine(line, in.eof());
    }
    if (in.bad()) throw std::runtime_error(fmt::format("cannot read {}", name_));
    if (!process_) throw std::runtime_error(name_ + " is empty: it holds no loopswap trace");
    if (damagedLines_ > namedDamagedLines)
      warn(fmt::format("{}: {} more damaged lines were skipped", name_,
                       damagedLines_ - namedDamagedLines));
    finishProcess();
  }

private:
  void readLine(const std::string& line, bool unterminated) {
    try {
      if (process_ && process_->add(line)) return;
    } catch (const DamagedRecord& damage) {
      if (unterminated)
        warn(fmt::format("{}:{}: the file is cut off in this line", name_, lineNumber_));
      else if (++damagedLines_ <= namedDamagedLines)
        warn(fmt::format("{}:{}: skipped: {}", name_, lineNumber_, damage.what()));
      return;
    }
    if (process_) finishProcess();
    try {
      process_.emplace(line, sampleLimit_);
    } catch (const DamagedRecord& damage) {
      throw std::runtime_error(fmt::format("{} {}", name_, damage.what()));
    }
  }

  void finishProcess() {
    TracedRun trace = std::move(*process_).finish();
    if (!trace.processes.front().exitedInOrder)
      warn(name_ + " has no end: the program was killed or is still running, or the file is "
                   "truncated. The report shows what is there");
    trace.warnings = std::exchange(warnings_, {});
    merger_.add(std::move(trace));
  }

  void warn(std::string text) { warnings_.push_back(std::move(text)); }

  std::string name_;
  std::size_t sampleLimit_;
  TraceMerger& merger_;
  std::optional<RecordReader> process_;
  std::vector<std::string> warnings_;
  std::size_t lineNumber_ = 0;
  std::size_t damagedLines_ = 0;
};

} // namespace

TracedRun readTraces(const std::vector<std::string>& paths, std::size_t sampleLimit) {
  TraceMerger merger;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored))
      throw std::runtime_error(path + " is a directory; name the trace files in it");
    std::ifstream in(path);
    if (!in) throw std::runtime_error(fmt::format("cannot open {}: {}", path, strerror(errno)));
    FileReader(path, sampleLimit, merger).read(in);
  }
  return std::move(merger).finish();
}

TracedRun readTrace(std::istream& in, const std::string& name, std::size_t sampleLimit) {
  TraceMerger merger;
  FileReader(name, sampleLimit, merger).read(in);
  return std::move(merger).finish();
}

} // namespace loopswap::report
