#include "passes/explain.h"

#include "passes/cache/analytic/predict_misses.h"
#include "passes/cache/cache_geometry.h"
#include "passes/cache/llvm_loop_costs.h"
#include "passes/cache/rank_loops.h"
#include "passes/pipeline.h"
#include "passes/shape_compiler.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/print.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace loopswap {
namespace {

constexpr std::size_t mostDependencesShown = 20;

void section(std::ostream& out, const std::string& title, const std::string& text) {
  out << "\n  " << title << "\n";
  std::istringstream lines(text.empty() ? "none" : text);
  for (std::string line; std::getline(lines, line);) out << "    " << line << "\n";
}

std::string carriedDependences(const Dependences& dependences) {
  std::set<std::string> distinct;
  for (const Dependence& dependence : dependences.all)
    if (!dependence.carrier.empty())
      distinct.insert(dependences.describe(dependence) +
                      (dependence.commutes ? " (a reduction: any order will do)" : ""));
  std::string text;
  std::size_t shown = 0;
  for (const std::string& line : distinct)
    if (shown++ < mostDependencesShown) text += line + "\n";
  if (shown > mostDependencesShown)
    text += fmt::format("and {} more", shown - mostDependencesShown);
  return text;
}

std::string loopCosts(const Tree& tree, const protocol::ShapeRequest& request) {
  const std::int64_t lineBytes = parseCaches(request.options.caches).levels.front().lineBytes;
  const std::vector<LlvmLoopCost> theirs = llvmLoopCosts(request, lineBytes);
  std::string text = fmt::format("{:<8}{:>6}{:>12}{:>12}\n", "loop", "line", "loopswap", "LLVM");
  for (const LoopCost& cost : rankLoops(tree, lineBytes)) {
    const auto same = std::ranges::find(theirs, cost.line, &LlvmLoopCost::line);
    text += fmt::format("{:<8}{:>6}{:>12.3g}{:>12}\n", cost.counter, cost.line, cost.lines,
                        same != theirs.end() ? fmt::format("{:.3g}", same->lines) : "-");
  }
  return text;
}

std::string candidateTable(const std::vector<protocol::Candidate>& candidates) {
  std::string text = fmt::format("{:>10}{:>7}", "ms", "width");
  for (const protocol::LevelMisses& level : candidates.front().predictedMisses)
    text += fmt::format("{:>10}", level.level);
  text += "  schedule\n";
  for (const protocol::Candidate& candidate : candidates) {
    text += fmt::format("{:>10.3g}{:>7}", candidate.predictedNs / 1e6, candidate.vectorWidth);
    for (const protocol::LevelMisses& level : candidate.predictedMisses)
      text += fmt::format("{:>10.3g}", level.misses);
    text += "  " + candidate.schedule + "\n";
  }
  return text;
}

std::string refusalList(const std::vector<protocol::Refusal>& refusals) {
  std::string text;
  for (const auto& [schedule, reason, unknown] : refusals)
    text +=
        fmt::format("{}\n  {}{}: {}\n", schedule, unknown ? "unknown" : "refused",
                    reason.line != 0 ? fmt::format(" at line {}", reason.line) : "", reason.text);
  return text;
}

std::map<std::string, std::vector<double>> missesByUseOn(std::uint32_t line,
                                                         const MissPrediction& prediction) {
  std::map<std::string, std::vector<double>> byUse;
  for (const ReferencePrediction& reference : prediction.references) {
    if (reference.line != line) continue;
    std::vector<double>& sums =
        byUse[fmt::format("{} {}{}", reference.written ? "write" : "read", reference.array,
                          reference.indirect ? ", indirect" : "")];
    sums.resize(reference.misses.size());
    std::ranges::transform(sums, reference.misses, sums.begin(), std::plus());
  }
  return byUse;
}

std::string missesByLineAndArray(const MissPrediction& prediction) {
  std::string text;
  for (const protocol::LineMisses& line : prediction.byLine()) {
    text += fmt::format("line {}:", line.line);
    for (const protocol::LevelMisses& level : line.levels)
      text += fmt::format("  {} {:.3g}", level.level, level.misses);
    text += "\n";
    for (const auto& [use, misses] : missesByUseOn(line.line, prediction)) {
      text += "  " + use + ":";
      for (std::size_t level = 0; level < misses.size(); ++level)
        text += fmt::format("  {} {:.3g}", line.levels.at(level).level, misses[level]);
      text += "\n";
    }
  }
  for (const LevelPrediction& level : prediction.levels)
    if (level.fewest < level.most)
      text += fmt::format("{} in all: from {:.3g} to {:.3g}, as the indices decide\n", level.level,
                          level.fewest, level.most);
  return text;
}

Tree originalOf(const PreparedTree& prepared) {
  return arrangeStorage(reorderLoops(prepared.tree, {}), {});
}

void describe(std::ostream& out, ShapeCompiler& compiler, const protocol::ShapeRequest& request,
              const ExplainOptions& options) {
  const protocol::ShapeDescription& description = compiler.description();
  if (const std::optional<protocol::Remark>& refusal = description.refusal) {
    section(out, "Left unchanged", fmt::format("line {}: {}", refusal->line, refusal->text));
    return;
  }
  const PreparedTree& prepared = compiler.prepared();
  if (prepared.dependences.statements.empty()) {
    section(out, "Loops", "nothing runs with these sizes");
    return;
  }
  if (prepared.tree.check && !options.rawTree)
    section(out, "Checked first; if it leaves, the original runs",
            printBody(prepared.tree.check->body));
  section(out, "Loops", options.rawTree ? printTree(prepared.tree) : description.originalLoops);
  section(out, "Dependences that loops carry", carriedDependences(prepared.dependences));
  std::string obstacles;
  for (const protocol::Remark& remark : description.remarks)
    obstacles += fmt::format("line {}: {}\n", remark.line, remark.text);
  section(out, "Obstacles", obstacles);
  section(out, "Cache lines touched with each loop innermost, by our count and by LLVM's",
          loopCosts(prepared.tree, request));
  const Tree original = originalOf(prepared);
  section(out, "Predicted misses of the original",
          missesByLineAndArray(
              predictMisses(original, parseCaches(request.options.caches), request.inputs)));

  std::vector<protocol::Candidate> candidates;
  if (options.schedule.empty()) {
    // The first proposal is kept short.
    const protocol::Proposal first = compiler.propose({});
    const protocol::Proposal full = compiler.propose({});
    candidates = full.candidates;
    section(out, "Schedules that were left out",
            refusalList(first.refusals) + refusalList(full.refusals));
  } else {
    candidates = {compiler.compile(options.schedule).candidate};
  }
  const std::string shown = candidates.empty() ? "" : candidates.front().schedule;
  std::erase_if(candidates, [](auto& c) { return c.schedule == protocol::originalSchedule; });
  candidates.push_back(description.original);
  section(out, "Candidates, with predicted time and misses per call", candidateTable(candidates));
  if (shown.empty()) return;
  const Tree finished = applySchedule(prepared, parseSchedule(shown));
  section(out, "Loops after " + shown, printBody(finished.body));
  if (options.code) section(out, "Code", lower(finished, hostTarget(), *options.code).bytes);
}

} // namespace

ExplainedNest explain(std::ostream& out, const protocol::ShapeRequest& request,
                      const ExplainOptions& options) {
  ShapeCompiler compiler(request);
  describe(out, compiler, request, options);
  ExplainedNest nest{compiler.description()};
  if (!nest.description.refusal) nest.original = originalOf(compiler.prepared());
  return nest;
}

void explainTurns(std::ostream& out, std::span<const CalledNest> nests,
                  const CacheGeometry& caches) {
  using Misses = protocol::HardwareMisses;
  const std::vector<Misses> alone = predictOnHardware(nests, caches).warmAndCold();
  std::string text = fmt::format("{:<20}", "touched in between");
  for (const Misses& level : alone) text += fmt::format("{:>10}", level.level);
  const auto addRow = [&](const std::string& name, const std::vector<Misses>& levels,
                          double Misses::* figure) {
    text += fmt::format("\n{:<20}", name);
    for (const Misses& level : levels) text += fmt::format("{:>10.3g}", level.*figure);
  };
  addRow("nothing", alone, &Misses::warm);
  for (const CacheLevel& level : caches.levels) {
    const std::int64_t bytes = level.bytes / 2;
    addRow(fmt::format("{} KiB", bytes / 1024),
           predictOnHardware(nests, caches, static_cast<double>(bytes)).warmAndCold(),
           &Misses::warm);
  }
  addRow("enough to evict all", alone, &Misses::cold);
  section(out, "Predicted misses of the original on real caches, for each turn", text);
}

} // namespace loopswap
