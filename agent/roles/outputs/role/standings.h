// An output's files mix its sources' entries. This tells each source's fate apart. Pure.
#pragma once

#include <map>
#include <set>
#include <string>

#include "agent/role/source_standing.h"
#include "agent/roles/outputs/role/content.h"

namespace hotconf::outputs {

// Each content is null if it is not known.
struct StandingFacts {
  ContentPtr wanted;
  ContentPtr in_place;      // The last that came to be in place and has not been rejected.
  ContentPtr acknowledged;  // The last that the program has acknowledged.
  bool rejected = false;    // `wanted` is refused or undone.
  bool settled = false;     // The program has `acknowledged`, and is well for all that is known.
};

class Standings {
 public:
  // `taken` names the sources that the output may take entries from.
  explicit Standings(std::set<std::string> taken) : taken_(std::move(taken)) {}

  // To be called whenever the facts may have changed, since blame depends on their order.
  void Update(StandingFacts facts);
  // Of each source in `taken`.
  std::map<std::string, SourceStanding> BySource() const;

 private:
  using Names = std::set<std::string>;

  // The sources whose part of the wanted content is not known to be the same in `other`.
  Names ChangedSince(const ContentPtr& other) const;

  Names taken_;
  StandingFacts facts_;
  // The content with which the present failure began, and the sources that it had changed.
  ContentPtr first_rejected_;
  Names blamed_;
};

}  // namespace hotconf::outputs
