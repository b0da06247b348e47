#include "config/isolation.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "config/fault.h"
#include "config/merge.h"

namespace hotconf {
namespace {

bool HasValueFor(const LayerPtr& layer, std::string_view key) {
  return layer && std::ranges::any_of(layer->entries, [key](const EntryPtr& entry) {
           return entry->key == key && !entry->form.is_empty_mapping();
         });
}

class Isolator {
 public:
  Isolator(const RulesPtr& rules, const std::vector<Candidate>& candidates,
           std::vector<LayerPtr>& proposed, Errors& isolated)
      : rules_(rules), candidates_(candidates), proposed_(proposed), isolated_(isolated) {}

  bool SetAsideAtFault(const std::vector<LayerPtr>& used, const Errors& errors) {
    std::multimap<ObjectId, const Error*> by_object;
    for (const Error& error : errors) {
      if (error.origin) by_object.emplace(error.origin->object, &error);
    }
    const size_t at_first = isolated_.size();
    for (size_t i = 0; i < candidates_.size(); ++i) {
      if (!candidates_[i].isolate || !used[i]) continue;
      const Origin& origin = *used[i]->origin;
      const size_t known = isolated_.size();
      for (auto [fault, end] = by_object.equal_range(origin.object); fault != end; ++fault) {
        if (!IsFaultOf(*fault->second, origin)) continue;
        isolated_.push_back(*fault->second);
        // Of an object that could not be read, no entry need have won its key.
        if (used[i]->findings.errors.empty()) heirs_.try_emplace(fault->second->key);
      }
      if (isolated_.size() > known) StandIn(i, used[i]);
    }
    return isolated_.size() > at_first;
  }

  void SetAsideHeirs() {
    if (heirs_.empty()) return;
    for (size_t i = proposed_.size(); i-- > 0;) {
      if (!proposed_[i]) continue;
      for (const EntryPtr& entry : proposed_[i]->entries) {
        const auto heirs = heirs_.find(entry->key);
        if (heirs != heirs_.end()) heirs->second.push_back(i);
      }
    }
    for (auto& [key, heirs] : heirs_) {
      OrderByClaim(key, heirs);
      for (const size_t heir : heirs) {
        if (!GivesUp(heir, key)) break;
      }
    }
  }

 private:
  void StandIn(size_t i, const LayerPtr& faulty) {
    proposed_[i] = faulty == candidates_[i].last_good ? nullptr : candidates_[i].last_good;
  }

  // Within a source that guards its keys, the namespace with the best claim goes first; see
  // key_claims.h. The others follow in the order of their priority.
  void OrderByClaim(std::string_view key, std::vector<size_t>& heirs) const {
    for (auto first = heirs.begin(); first != heirs.end();) {
      if (!candidates_[*first].created) {
        ++first;
        continue;
      }
      const auto last = std::find_if(first, heirs.end(), [&](size_t i) {
        return !candidates_[i].created || OriginOf(i).source != OriginOf(*first).source;
      });
      using Claim = std::tuple<bool, std::optional<WallTime>, size_t>;  // The least is the best.
      std::map<std::string_view, Claim> by_namespace;
      for (auto heir = first; heir != last; ++heir) {
        const Candidate& candidate = candidates_[*heir];
        const Claim claim{!HasValueFor(candidate.last_good, key), candidate.created, *heir};
        Claim& best = by_namespace.try_emplace(OriginOf(*heir).object.ns, claim).first->second;
        best = std::min(best, claim);
      }
      std::ranges::stable_sort(first, last, {},
                               [&](size_t i) { return by_namespace.at(OriginOf(i).object.ns); });
      first = last;
    }
  }

  // Sets aside what the candidate proposes for as long as that is at fault for `key`. Whether it
  // then has no such key, and so leaves it to the next.
  bool GivesUp(size_t i, std::string_view key) {
    while (HasValueFor(proposed_[i], key)) {
      if (!candidates_[i].isolate) return false;
      Errors faults = FaultsOfItsOwn(rules_, proposed_[i]);
      std::erase_if(faults, [this](const Error& fault) { return !heirs_.contains(fault.key); });
      if (std::ranges::count(faults, key, &Error::key) == 0) return false;
      isolated_.insert(isolated_.end(), faults.begin(), faults.end());
      StandIn(i, proposed_[i]);
    }
    return true;
  }

  const Origin& OriginOf(size_t i) const { return *candidates_[i].layer->origin; }

  const RulesPtr& rules_;
  const std::vector<Candidate>& candidates_;
  std::vector<LayerPtr>& proposed_;
  Errors& isolated_;
  // For each faulty key: the candidates that still have it, highest priority first.
  std::map<std::string_view, std::vector<size_t>> heirs_;
};

}  // namespace

bool SetAsideFaulty(const RulesPtr& rules, const std::vector<Candidate>& candidates,
                    const Errors& errors, std::vector<LayerPtr>& proposed, Verdict& verdict) {
  if (errors.empty()) return false;
  Isolator isolator(rules, candidates, proposed, verdict.isolated);
  if (!isolator.SetAsideAtFault(verdict.used, errors)) return false;
  isolator.SetAsideHeirs();
  return true;
}

}  // namespace hotconf
