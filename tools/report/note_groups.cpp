#include "tools/report/note_groups.h"

#include <set>
#include <utility>

namespace loopswap::report {
namespace {

constexpr std::size_t fewestJoined = 4;
constexpr std::string_view separator = ": ";

/// The subject and the statement. The subject is empty if the note must stay whole.
std::pair<std::string, std::string> split(const TracedNote& note) {
  const std::size_t end = note.text.find(separator);
  if (note.level != "info" || end == std::string::npos) return {"", note.text};
  return {note.text.substr(0, end), note.text.substr(end + separator.size())};
}

} // namespace

std::string NoteGroup::line() const {
  const std::string scope =
      subjects.empty() ? "" : ", for " + std::to_string(subjects.size()) + " loops or kernels";
  return level + scope + ": " + text;
}

std::vector<NoteGroup> groupNotes(const std::vector<TracedNote>& notes) {
  std::map<std::string, std::set<std::string>> subjectsOf;
  for (const TracedNote& note : notes)
    if (const auto [subject, statement] = split(note); !subject.empty())
      subjectsOf[statement].insert(subject);

  std::set<std::pair<std::string, std::string>> seen;
  std::vector<NoteGroup> groups;
  for (const TracedNote& note : notes) {
    const auto [subject, statement] = split(note);
    const bool joined = !subject.empty() && subjectsOf[statement].size() >= fewestJoined;
    if (!seen.emplace(note.level, joined ? statement : note.text).second) continue;
    groups.push_back({note.level, joined ? statement : note.text});
    if (joined)
      groups.back().subjects.assign(subjectsOf[statement].begin(), subjectsOf[statement].end());
  }
  return groups;
}

} // namespace loopswap::report
