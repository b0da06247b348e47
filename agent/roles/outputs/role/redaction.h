// An output's files without what is confidential. No text is searched for secrets: a line is shown
// only as it comes out when they are left out. Pure.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/outputs/role/content.h"
#include "config/diff.h"

namespace hotconf::outputs {

inline constexpr std::string_view kRedactedLine = "<redacted>\n";

class Redaction {
 public:
  // `content` is what `settings` make of `snapshot`. It is shown with `mark` in place of its own.
  Redaction(const Settings& settings, const Snapshot& snapshot, const Content& content,
            const std::string& mark);

  // One for each line of `file`, with its line end.
  std::vector<std::string> LinesOf(const folder::File& file) const;

 private:
  void Keep(const std::string& name, const std::string& text, const std::string& its_mark);

  std::string mark_;
  std::map<std::string, std::string> texts_;  // Of a secret file that has none, nothing is shown.
};

// Puts `shown` in place of the lines of the second text, and hides those that only the first has if
// `hide_removed`.
void RedactEdits(std::vector<DiffLine>& script, std::span<const std::string> shown,
                 bool hide_removed);

}  // namespace hotconf::outputs
