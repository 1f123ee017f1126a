#pragma once

#include "tools/report/late_calls.h"
#include "tools/report/trace.h"

#include <nlohmann/json_fwd.hpp>

#include <stdexcept>

namespace loopswap::report {

class DamagedRecord : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Builds the trace of one process from its lines. Both ways in throw DamagedRecord, and a record
/// that does so changes nothing.
class RecordReader {
public:
  RecordReader(const std::string& headerLine, std::size_t sampleLimit);

  /// False if the line is the header of another trace.
  bool add(const std::string& line);
  TracedRun finish() &&;

private:
  /// Keeps every stride-th sample, and doubles the stride whenever the limit is reached.
  struct Thinning {
    std::size_t seen = 0;
    std::size_t stride = 1;
  };

  void addRecord(const std::string& type, const nlohmann::json& record);
  void addToShape(const std::string& type, const nlohmann::json& record);
  void addSamples(TracedShape& shape, Id id, const nlohmann::json& record);
  TracedRegion& regionOf(const nlohmann::json& record);
  TracedShape& shapeOf(const nlohmann::json& record);

  TracedRun trace_;
  std::size_t sampleLimit_;
  std::map<const TracedVariant*, Thinning> thinning_;
  std::map<TracedShape*, LateCalls> lateCalls_;
};

} // namespace loopswap::report
