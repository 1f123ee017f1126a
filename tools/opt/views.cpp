#include "tools/opt/views.h"

#include "passes/pipeline.h"
#include "passes/tree/error.h"
#include "passes/tree/print.h"

#include <fmt/format.h>

#include <array>

namespace loopswap::opt {
namespace {

template <typename Value> const Value& madeBy(const char* pass, const std::optional<Value>& value) {
  if (!value)
    throw Error(Error::Kind::BadInput, fmt::format("there is nothing to print before {}", pass));
  return *value;
}

/// Parameters go by their names, and what inspection k finds by leastK and greatestK.
std::string sumText(const protocol::InputSum& sum, const Tree& tree) {
  Affine affine = sum.constant;
  for (const protocol::InputTerm& term : sum.terms) {
    std::string name = fmt::format("input{}", term.input);
    for (const Parameter& parameter : tree.parameters)
      if (parameter.input == term.input) name = parameter.name;
    if (term.input >= protocol::firstFinding) {
      const std::uint32_t finding = term.input - protocol::firstFinding;
      name = fmt::format("{}{}", finding % 2 == 0 ? "least" : "greatest", finding / 2);
    }
    affine = affine + Affine::of(name, term.factor);
  }
  return affine.text();
}

std::string guardText(const PassState& state) {
  const protocol::Guard& guard = madeBy("resolve-aliases", state.guard);
  const auto sum = [&](const protocol::InputSum& each) { return sumText(each, *state.tree); };
  std::string text;
  const auto addChecks = [&](const std::vector<protocol::InputSum>& nonNegative,
                             const std::vector<protocol::ByteRange>& ranges) {
    for (const protocol::InputSum& each : nonNegative) text += sum(each) + " >= 0\n";
    for (const protocol::ByteRange& range : ranges)
      text +=
          fmt::format("{} input {}: bytes {} .. {}, group {}\n", range.written ? "write" : "read",
                      range.base, sum(range.begin), sum(range.end), range.group);
  };
  for (const protocol::FixedDistance& distance : guard.distances)
    text += fmt::format("input {} - input {} == {}\n", distance.pointer, distance.origin,
                        distance.bytes);
  addChecks(guard.nonNegative, guard.ranges);
  for (const protocol::Columns& columns : guard.columns)
    text += fmt::format("input {}: bytes {} .. {} of every {}, group {}\n", columns.base,
                        sum(columns.begin), sum(columns.end), columns.pitch, columns.group);
  for (const protocol::RowRanges& rows : guard.rows)
    text += fmt::format("{} rows of input {}: table bytes {} .. {}, row bytes {} .. {}\n",
                        rows.written ? "write" : "read", rows.table.base, sum(rows.table.begin),
                        sum(rows.table.end), sum(rows.rowBegin), sum(rows.rowEnd));
  for (std::size_t k = 0; k < guard.inspections.size(); ++k) {
    text += fmt::format("inspection {}: {} steps\n", k, sum(guard.inspections[k].steps));
    for (const protocol::IndexColumn& column : guard.inspections[k].columns)
      text += fmt::format("  column of input {}: from byte {}, stride {}\n", column.base,
                          sum(column.offset), column.stride);
  }
  addChecks(guard.inspectedNonNegative, guard.inspectedRanges);
  for (const auto& [first, second] : state.tree->mayAlias)
    text += fmt::format("{} and {} may alias\n", first, second);
  if (guard.coversAllAccesses) text += "the ranges cover all accesses\n";
  if (!state.whyNotCopyable.empty()) text += "not copyable: " + state.whyNotCopyable + "\n";
  return text;
}

std::string dependencesText(const PassState& state) {
  const Dependences& dependences = madeBy("compute-dependences", state.dependences);
  std::set<std::string> lines;
  for (const Dependence& dependence : dependences.all)
    lines.insert(dependences.describe(dependence) + (dependence.commutes ? ", commutes\n" : "\n"));
  return lines.empty() ? "no dependences\n" : fmt::format("{}", fmt::join(lines, ""));
}

struct NamedView {
  std::string_view name;
  View view;
};

constexpr std::array views = std::to_array<NamedView>({
    {"program", [](const PassState& s) { return s.print(); }},
    {"loops", [](const PassState& s) { return printBody(madeBy("finish-tree", s.tree).body); }},
    {"guard", guardText},
    {"dependences", dependencesText},
    {"steps", [](const PassState& s) { return fmt::format("steps {}\n", s.stepCount); }},
    {"nothing", [](const PassState&) { return std::string(); }},
});

} // namespace

View viewNamed(const std::string& name) {
  for (const NamedView& view : views)
    if (view.name == name) return view.view;
  throw Error(Error::Kind::BadInput,
              fmt::format("there is no view '{}'; there are {}", name, viewNames()));
}

std::string viewNames() {
  std::string names;
  for (const NamedView& view : views)
    names += fmt::format("{}{}", names.empty() ? "" : ", ", view.name);
  return names;
}

} // namespace loopswap::opt
