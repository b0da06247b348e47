#include "config/key_claims.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <map>
#include <set>
#include <string_view>

#include "config/fault.h"

namespace hotconf {
namespace {

// The objects of one source that have each key. Those of one key are all in one namespace.
class KeyClaims {
 public:
  // The faults that `layer` would have.
  Errors Trespasses(const Layer& layer) const {
    Errors faults;
    for (const EntryPtr& entry : layer.entries) {
      const auto claim = holders_.find(entry->key);
      if (claim == holders_.end()) continue;
      const ObjectId& holder = *claim->second.begin();
      if (holder.ns == layer.origin->object.ns) continue;
      faults.push_back(FaultIn(
          *entry, fmt::format("belongs to {}, in another namespace; rename it, or give the source "
                              "a keyTemplate with {{namespace}} in it",
                              holder.ToString())));
    }
    return faults;
  }

  // `before` and `after` are of one object, and either may be null. Says whether a key is now free.
  bool Replace(const LayerPtr& before, const LayerPtr& after) {
    const auto held = before ? before->entries : std::vector<EntryPtr>();
    for (const EntryPtr& entry : held) holders_[entry->key].erase(before->origin->object);
    if (after) {
      for (const EntryPtr& entry : after->entries)
        holders_[entry->key].insert(after->origin->object);
    }
    bool freed = false;
    for (const EntryPtr& entry : held) {
      if (!holders_[entry->key].empty()) continue;
      holders_.erase(entry->key);
      freed = true;
    }
    return freed;
  }

 private:
  std::map<std::string_view, std::set<ObjectId>> holders_;
};

struct Claimant {
  const Candidate* candidate;
  LayerPtr* proposed;
  LayerPtr held;
};

void SettleOneSource(std::list<Claimant> waiting, Errors& isolated, Errors& errors) {
  waiting.sort([](const Claimant& a, const Claimant& b) {
    return a.candidate->created < b.candidate->created;
  });
  KeyClaims claims;
  for (Claimant& claimant : waiting) {
    // Last good contents collide if they were judged while the source allowed it.
    const LayerPtr& last_good = claimant.candidate->last_good;
    if (last_good && claims.Trespasses(*last_good).empty()) claimant.held = last_good;
    claims.Replace(nullptr, claimant.held);
  }
  for (auto next = waiting.begin(); next != waiting.end();) {
    if (!claims.Trespasses(**next->proposed).empty()) {
      ++next;
      continue;
    }
    const bool freed = claims.Replace(next->held, *next->proposed);
    next = waiting.erase(next);
    if (freed) next = waiting.begin();
  }
  for (const Claimant& loser : waiting) {
    Errors& faults = loser.candidate->isolate ? isolated : errors;
    std::ranges::move(claims.Trespasses(**loser.proposed), std::back_inserter(faults));
    *loser.proposed = loser.held;
  }
}

}  // namespace

void SettleKeyClaims(const std::vector<Candidate>& candidates, std::vector<LayerPtr>& layers,
                     Errors& isolated, Errors& errors) {
  std::map<std::string_view, std::list<Claimant>> by_source;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (!candidates[i].created || !layers[i]) continue;
    by_source[candidates[i].layer->origin->source].push_back({&candidates[i], &layers[i]});
  }
  for (auto& [source, claimants] : by_source) {
    SettleOneSource(std::move(claimants), isolated, errors);
  }
}

}  // namespace hotconf
