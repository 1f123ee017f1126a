// A program of many loops repeats the same few notes, once for each loop.
#pragma once

#include "tools/report/trace.h"

namespace loopswap::report {

struct NoteGroup {
  std::string level;
  std::string text;
  /// The kernels or loops of which it was said. Empty if `text` is a whole note.
  std::vector<std::string> subjects;

  /// With its level, and the number of its subjects.
  [[nodiscard]] std::string line() const;
};

/// Each note once, in the order of the trace. Information that differs only in its subject is
/// joined if there is much of it. Warnings never are.
std::vector<NoteGroup> groupNotes(const std::vector<TracedNote>& notes);

} // namespace loopswap::report
