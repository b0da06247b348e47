// Sources with `when` give different nodes different configurations. Pure; any thread.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/engine/reload/source_content.h"

namespace hotconf {

// The configuration of the nodes on which some sources do not apply.
struct NodeView {
  std::set<std::string> without;  // By name.

  // Those of `contents` that apply there.
  std::vector<SourceContent> Of(std::vector<SourceContent> contents) const;
  // `error`, saying on which nodes it is one.
  Error Locate(Error error) const;

  bool operator==(const NodeView&) const = default;
};

// Each view that some labels would give, but for the one in which every source applies. Those that
// lack the fewest come first. Where that would be more than 64, it is those in which one `when`
// fails, one holds, or none does.
std::vector<NodeView> PartialViews(const std::vector<SourceContent>& contents);

// Whether `errors` has the same fault, on whatever line.
bool HasLike(const Errors& errors, const Error& error);

}  // namespace hotconf
