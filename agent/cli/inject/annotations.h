// What a pod template's annotations ask for. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/document/reader.h"

namespace hotconf::inject {

inline constexpr std::string_view kLiveVolumes = "hotconf/live-volumes";

struct Wishes {
  std::vector<std::string> volumes;
  // As in the agent file, whose reader judges them. Null where absent, and `notify` is a list.
  Node notify;
  Node check;
  Node verify;
  Node rollout;
  std::string container;  // The program's, if it is stated.
  std::optional<int64_t> port;
  Node resources;

  // The notify targets that are signals.
  std::vector<const Node*> Signals() const;
  // Whether a command is run, or a file or socket is named, which only the program's container has.
  bool NeedsProgramsFiles() const;
};

// The keys of those that are for `inject`, in any `annotations` at or below `node`.
std::set<std::string> WishesWithin(const Node& node);
// One for each annotation that starts with hotconf/, and that no part of hotconf reads there.
Errors UnknownAnnotations(const Node& annotations);
// Errors have the annotation as their key.
Wishes ReadWishes(const Node& annotations, Errors& errors);

}  // namespace hotconf::inject
