#include "passes/plan/search/explorer.h"

#include "passes/cost/fresh_pages.h"
#include "passes/plan/search/ranking.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace loopswap {
namespace {

/// This many starts are offered whatever the model says, as a check on it.
constexpr std::size_t leastStarts = 3;
/// A start is underpriced if it costs this much more as a whole than its nests do alone.
constexpr double hiddenCost = 1.15;
constexpr std::size_t mostStartsCorrected = 3;
/// A region waits for memory if perfect caches would bring its time down to this share.
constexpr double memoryGain = 0.85;
/// A composed form is more code, so it must bring the predicted time down to this share.
constexpr double composedGain = 0.9;

/// However soon an answer is wanted, exploring may go on for this share of one call of the best
/// start, since a better form would win that back in the first call.
constexpr double graceShare = 0.25;
constexpr double longestGraceSeconds = 1;

double priceOf(const SearchPoint* point) { return point->config.ns; }

/// Whether the point has a schedule that is not yet in `seen`, to which it is then added.
bool isDistinct(const SearchPoint& point, std::set<std::string>& seen) {
  const std::optional<Schedule> schedule = point.form->scheduleFor(point.config);
  return schedule && seen.insert(printSchedule(*schedule)).second;
}

} // namespace

bool Explorer::advance(Sweep last, const Deadline& deadline) {
  if (!step(last)) return false;
  while (!deadline.hasPassed(graceSeconds()) && step(last)) continue;
  rank();
  return true;
}

double Explorer::graceSeconds() const {
  double ns = byPrice_.empty() ? 0 : priceOf(byPrice_.front());
  if (byPrice_.empty() && current_ != nullptr) ns = current_->leastNsSoFar();
  return std::min(graceShare * ns / 1e9, longestGraceSeconds);
}

bool Explorer::hasEnded(Sweep sweep) const {
  const std::size_t stageCount = (sweep == Sweep::First ? 1 : 2) * stages().size();
  return begun_ && current_ == nullptr && waiting_.empty() && drafts_.empty() &&
         (original_ == nullptr || stagesApplied_ >= stageCount);
}

bool Explorer::step(Sweep last) {
  if (!begun_) begin();
  if (current_ == nullptr && !waiting_.empty()) openNextForm();
  if (current_ == nullptr && stagesApplied_ == stages().size() && waiting_.empty() &&
      !drafts_.empty()) {
    current_ = drafts_.extract(drafts_.begin()).mapped();
    drafting_ = false;
  }
  if (current_ != nullptr) {
    advanceCurrentForm();
    return true;
  }
  return !waiting_.empty() || applyNextStage(last);
}

void Explorer::begin() {
  begun_ = true;
  refusals_.attempt({}, [&] {
    NestScheduler& written = visited_.addForm({});
    original_ = isRun_ ? fusedFormOf(written) : &written;
  });
  if (original_ == nullptr) return;
  for (; stages()[stagesApplied_].comesFirst; ++stagesApplied_)
    applyStage(stages()[stagesApplied_], *original_, 1);
  waiting_.push_back(original_->restructuring());
}

/// Left apart, the nests of a run can gain only from keeping their temporaries' memory.
NestScheduler* Explorer::fusedFormOf(NestScheduler& run) {
  for (const Stage& stage : stages())
    if (stage.fuses)
      if (const std::vector<Schedule> forms = stage.restructure(run.stageInput(1)); !forms.empty())
        return &visited_.addForm(forms.front());
  return freshPagesNs(run.tree()) > 0 ? &run : nullptr;
}

void Explorer::openNextForm() {
  const Schedule restructuring = std::move(waiting_.front());
  waiting_.pop_front();
  drafting_ = stagesApplied_ <= stages().size();
  refusals_.attempt(restructuring, [&] {
    current_ =
        restructuring == original_->restructuring() ? original_ : &visited_.addForm(restructuring);
    if (first_ == nullptr) first_ = current_;
  });
}

void Explorer::advanceCurrentForm() {
  NestScheduler& form = *current_;
  const auto isDone = [&] { return drafting_ ? form.isDrafted() : form.isFinished(); };
  if (!isDone()) refusals_.attempt(form.restructuring(), [&] { form.step(); });
  if (!isDone()) return;
  current_ = nullptr;
  if (drafting_) drafts_.emplace(form.leastNsSoFar(), &form);
  addStarts(form);
}

bool Explorer::applyNextStage(Sweep last) {
  const std::size_t count = stages().size();
  if (original_ == nullptr || stagesApplied_ >= (last == Sweep::First ? count : 2 * count))
    return false;
  const Stage& stage = stages()[stagesApplied_++ % count];
  if (stagesApplied_ <= count) {
    if (!stage.groupsNests || visited_.machine().threads > 1 || waitsForMemory())
      applyStage(stage, stage.needsFreedLoops ? *first_ : *original_, 1);
  } else if (!stage.groupsNests && !stage.comesFirst) {
    rank();
    if (const SearchPoint* best = firstLegal(ranked_))
      applyStage(stage, *best->form, std::numeric_limits<std::size_t>::max());
  }
  return true;
}

void Explorer::applyStage(const Stage& stage, NestScheduler& base, std::size_t mostNests) {
  const Schedule& before = base.restructuring();
  refusals_.attempt(before, [&] {
    for (const Schedule& commands : stage.restructure(base.stageInput(mostNests))) {
      const bool repeats = std::ranges::find_first_of(commands, before) != commands.end();
      Schedule restructuring = followedBy(before, commands);
      if (!repeats && knownForms_.insert(printSchedule(restructuring)).second)
        waiting_.push_back(std::move(restructuring));
    }
  });
}

SearchPoints Explorer::distinctStartsOf(NestScheduler& form) {
  SearchPoints starts = visited_.addPoints(form, form.starts());
  std::set<std::string> seen;
  // Nests that disagree about a loop are kept, since making them legal may reconcile them.
  std::erase_if(starts, [&](const SearchPoint* start) {
    const std::optional<Schedule> schedule = form.scheduleFor(start->config);
    return schedule && !seen.insert(printSchedule(*schedule)).second;
  });
  return starts;
}

void Explorer::addStarts(NestScheduler& form) {
  const SearchPoints starts = distinctStartsOf(form);
  std::erase_if(byPrice_, [&](const SearchPoint* drafted) { return drafted->form == &form; });
  if (!drafting_) correctLeaders(starts);
  if (stagesApplied_ > stages().size()) {
    SearchPoint* composed = firstLegal(starts);
    SearchPoint* best = firstLegal(ranked_);
    if (composed == nullptr || visited_.candidateAt(*composed)->predictedNs >
                                   visited_.candidateAt(*best)->predictedNs * composedGain)
      return;
  }
  for (SearchPoint* start : starts)
    byPrice_.insert(std::ranges::upper_bound(byPrice_, priceOf(start), {}, priceOf), start);
}

/// Nests priced alone do not show the scratch memory that they need between them. A start that
/// costs much more as a whole than a later one does takes its place behind that one.
void Explorer::correctLeaders(const SearchPoints& starts) {
  SearchPoints underpriced;
  for (SearchPoint* start : starts) {
    if (underpriced.size() == mostStartsCorrected) return;
    const protocol::Candidate* whole = visited_.candidateAt(*start);
    if (whole == nullptr || whole->predictedNs <= 0) continue;
    if (whole->predictedNs > priceOf(start) * hiddenCost) {
      underpriced.push_back(start);
      continue;
    }
    for (SearchPoint* earlier : underpriced)
      earlier->config.ns =
          visited_.candidateAt(*earlier)->predictedNs * priceOf(start) / whole->predictedNs;
    return;
  }
}

SearchPoint* Explorer::firstLegal(const SearchPoints& starts) {
  const auto legal = std::ranges::find_if(
      starts, [&](SearchPoint* start) { return visited_.candidateAt(*start); });
  return legal != starts.end() ? *legal : nullptr;
}

bool Explorer::waitsForMemory() {
  SearchPoint* best = firstLegal(byPrice_);
  return best == nullptr ||
         best->nsIfCached < visited_.candidateAt(*best)->predictedNs * memoryGain;
}

/// The best of each form comes ahead of any second best. They are ranked as whole trees, since
/// nests priced alone do not show what they share.
void Explorer::rank() {
  std::set<const NestScheduler*> represented;
  std::multimap<double, SearchPoint*> leaders;
  for (SearchPoint* start : byPrice_) {
    if (represented.contains(start->form)) continue;
    if (!leaders.empty() && priceOf(start) > leaders.begin()->first * ranking::plausibleStart)
      break;
    if (const protocol::Candidate* candidate = visited_.candidateAt(*start)) {
      represented.insert(start->form);
      leaders.emplace(candidate->predictedNs, start);
    }
  }
  ranked_ = byPrice_;
  auto place = ranked_.begin();
  for (const auto& [ns, leader] : leaders) {
    if (ns > leaders.begin()->first * ranking::plausibleNeighbour) break;
    const auto from = std::ranges::find(ranked_, leader);
    std::rotate(place++, from, from + 1);
  }
}

SearchPoints Explorer::plausibleStarts() {
  const SearchPoint* best = firstLegal(ranked_);
  SearchPoints plausible;
  // Making them legal can turn starts that differed into the same one.
  std::set<std::string> seen;
  for (SearchPoint* start : std::span(std::ranges::find(ranked_, best), ranked_.end())) {
    if (plausible.size() >= leastStarts && priceOf(start) > priceOf(best) * ranking::plausibleStart)
      break;
    if (isDistinct(*start, seen)) plausible.push_back(start);
  }
  return plausible;
}

} // namespace loopswap
