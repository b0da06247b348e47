#include "agent/roles/reloader/decision/comparison.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/hash.h"

namespace hotconf::reloader {
namespace {

using State = Baseline::State;

// Only those who may read a Secret know its UID, so nobody else can test a guess against this.
std::string Sealed(const SourceId& source, const Content& content, std::string_view text) {
  const std::string_view key =
      source.kind == SourceKind::kSecret ? content.uid : NameOf(source.kind);
  return HmacSha256(key, text).substr(0, 16);
}

std::string WholeOf(const SourceId& source, const Content& content) {
  return Sealed(source, content, std::to_string(content.digest));
}

// A content, and a revision at which the API server may still have it. Zero for the present one.
struct Dated {
  const Content* content = nullptr;
  Revision revision = 0;
};

Dated DatedVersion(const History& history, size_t index) {
  const Content* content = history.versions[index].content.get();
  if (content == nullptr || index + 1 == history.versions.size()) return {content, 0};
  const ContentPtr& next = history.versions[index + 1].content;
  return {content, next && next->revision > 0 ? next->revision - 1 : content->revision};
}

class Comparer {
 public:
  Comparer(const Facts& facts, const Record* record, const Settings& settings)
      : facts_(facts),
        workload_(facts.workload),
        record_(record),
        settings_(settings),
        rolled_(record != nullptr && record->IsOutdatedBy(workload_)) {}

  Comparison Run() && {
    for (const SourceFacts& source : facts_.sources) {
      if (source.sight == SourceFacts::Sight::kWatched && Concerns(source.id)) {
        result_.standings.push_back(StandingOf(source));
      }
    }
    if (workload_.policy.schema && std::ranges::any_of(result_.standings, &Standing::changed)) {
      Judge();
    }
    return std::move(result_);
  }

 private:
  bool Named(const SourceId& source) const {
    return workload_.policy.rule(source.kind).Names(source.name);
  }
  bool Concerns(const SourceId& source) const {
    return workload_.pods.uses.contains(source) || Named(source);
  }

  const Baseline* Stored(const SourceId& source) const {
    if (record_ == nullptr) return nullptr;
    const auto found = record_->baselines.find(source);
    return found == record_->baselines.end() ? nullptr : &found->second;
  }

  Standing StandingOf(const SourceFacts& source) {
    const ContentPtr& present = source.history.present().content;
    Standing standing{.source = &source, .had = Had(source)};
    if (standing.had.state == State::kNeverThere && !settings_.reload_on_create) {
      standing.had = OnArrival(source);
    }
    const bool followed = Followed(source);
    if (present) {
      standing.has = BaselineOf(source.id, {present.get()});
      standing.changed = followed && standing.had.whole != standing.has.whole;
      standing.stale = standing.changed && Differs(source, standing.had, standing.has);
      if (standing.has.used.empty() && standing.had.whole == standing.has.whole) {
        standing.has.used = standing.had.used;
      }
    } else {
      const State state = standing.had.state;
      standing.has.state = state == State::kNeverThere ? state : State::kDeleted;
      standing.stale = followed && state != standing.has.state && RestartsOnDeletion(source.id);
      standing.changed = standing.stale;
    }
    standing.had.followed = standing.has.followed = followed;
    return standing;
  }

  // A source that is gone counts as it did when it was last seen.
  bool Followed(const SourceFacts& source) const {
    const History& history = source.history;
    if (const ContentPtr& last =
            history.present().content ? history.present().content : history.departed) {
      return Follows(workload_, source.id, *last);
    }
    const Baseline* stored = Stored(source.id);
    return stored != nullptr && stored->followed &&
           Follows(workload_, source.id, {.matches = true});
  }

  // As in Reloader, the env-vars strategy answers a deletion by taking its variable away.
  bool RestartsOnDeletion(const SourceId& source) const {
    const bool in_place =
        workload_.self.key.kind == WorkloadKind::kRollout && workload_.policy.restarts_in_place;
    return settings_.reload_on_delete && (settings_.strategy == Strategy::kAnnotations ||
                                          in_place || workload_.pods.MarkerOf(source) != nullptr);
  }

  // The oldest version that can have been in force when the workload last changed.
  size_t Earliest(const History& history) const {
    const Serial seen = record_ != nullptr ? facts_.memo.seen : 0;
    size_t index = 0;
    while (index + 1 < history.versions.size() && history.versions[index + 1].serial <= seen) {
      ++index;
    }
    return index;
  }

  // What the source held when the workload was made or rolled, or began to follow it.
  Baseline Had(const SourceFacts& source) {
    const std::vector<Version>& versions = source.history.versions;
    const size_t earliest = Earliest(source.history);
    const Baseline* stored = Stored(source.id);
    const bool on_record = stored != nullptr && !rolled_;
    const auto overlooked = [&](const Version& version) {
      return !on_record || (version.content && version.content->revision < facts_.memo.rolled_by);
    };
    size_t index = versions.size() - 1;
    while (index > earliest &&
           (!overlooked(versions[index]) || Predates(source.id, versions[index]))) {
      --index;
    }
    if (on_record && index == earliest) return *stored;
    if (versions[index].content) return BaselineOf(source.id, DatedVersion(source.history, index));

    const bool had_it = stored != nullptr && stored->state != State::kNeverThere;
    if (!versions[index].unseen) return {.state = had_it ? State::kDeleted : State::kNeverThere};
    // Had it been there, the record would have it, or it would be as old as the workload.
    const ContentPtr& next = versions[index + 1].content;
    const bool is_new =
        (record_ != nullptr && !rolled_) || (next && next->created > workload_.template_edited);
    return {.state = is_new && !had_it ? State::kNeverThere : State::kUnknown};
  }

  // Whether the workload was as it is now when that version came. In doubt it was, since a restart
  // too many is the lesser fault.
  bool Predates(const SourceId& source, const Version& version) {
    const ContentPtr& content = version.content;
    const std::optional<WallTime> came = content ? content->edited : version.noticed;
    if (came && workload_.edited < *came) return true;
    const bool followed_before = Stored(source) != nullptr;
    if (content && content->revision > 0) {
      if (workload_.revision < content->revision) return true;
      const auto answer = facts_.answers.pasts.find(content->revision);
      if (answer == facts_.answers.pasts.end()) {
        Ask(PastQuestion{content->revision});
      } else if (answer->second.ok()) {
        const std::optional<Workload>& then = *answer->second;
        return then && then->self.uid == workload_.self.uid && then->shape() == workload_.shape() &&
               (followed_before || Follows(*then, source, *content));
      }
    }
    if (!came) return true;
    if (workload_.created > *came) return false;
    // The time is that of the last write, so it dates a change only if there has been no other.
    const bool one_write = record_ != nullptr && workload_.generation() <= record_->generation + 1;
    return !one_write || (followed_before ? workload_.template_edited : workload_.edited) <= *came;
  }

  // A source's arrival restarts nothing, and pods that waited for it have its first content.
  Baseline OnArrival(const SourceFacts& source) {
    const std::vector<Version>& versions = source.history.versions;
    for (size_t index = Earliest(source.history); index < versions.size(); ++index) {
      const ContentPtr& content = versions[index].content;
      if (!content) continue;
      if (index > 0 && versions[index - 1].unseen && content->edited > content->created) return {};
      return BaselineOf(source.id, DatedVersion(source.history, index));
    }
    return {.state = State::kNeverThere};
  }

  bool Differs(const SourceFacts& source, const Baseline& had, const Baseline& has) {
    if (had.state != State::kContent || has.used.empty()) return true;
    if (had.used == has.used) return false;
    // The digests also differ if a Secret has a new UID, or the workload a new schema or `reload`
    // list. While the earlier content is remembered, that can be told from a change.
    const History& history = source.history;
    std::vector<Dated> earlier;
    for (size_t index = 0; index < history.versions.size(); ++index) {
      earlier.push_back(DatedVersion(history, index));
    }
    if (history.departed) earlier.push_back({history.departed.get(), history.departed->revision});
    const auto then = std::ranges::find_if(earlier, [&](const Dated& dated) {
      return dated.content != nullptr && WholeOf(source.id, *dated.content) == had.whole;
    });
    return then == earlier.end() ||
           UsedOf(source.id, *then) != UsedOf(source.id, {history.present().content.get()});
  }

  Baseline BaselineOf(const SourceId& source, Dated dated) {
    const std::optional<std::string> used = UsedOf(source, dated);
    return {.state = State::kContent,
            .whole = WholeOf(source, *dated.content),
            .used = used ? Sealed(source, *dated.content, *used) : ""};
  }

  // The part of a content that takes a restart to change. Nothing if the schema cannot say.
  std::optional<std::string> UsedOf(const SourceId& source, Dated dated) {
    const Use& use = workload_.pods.UseOf(source);
    const bool by_schema = workload_.policy.schema && !use.live.empty();
    const bool named = Named(source);
    std::string used;
    for (const Content::Key& key : dated.content->keys) {
      if (use.fixed.Has(key.name) || (use.live.Has(key.name) ? !by_schema : named)) {
        used += fmt::format("{}={};", key.name, key.value);
      }
    }
    if (!by_schema) return used;
    const Reading* reading = Read({source, dated.content->digest, dated.revision});
    if (reading == nullptr) return std::nullopt;
    for (const auto& [key, stamp] : reading->stamps) {
      if (use.live.Has(key)) used += fmt::format("{}~{};", key, stamp);
    }
    return used;
  }

  // New pods take in every source, also those that are not followed or have not changed.
  void Judge() {
    std::optional<std::set<std::string>> lacking;
    bool all_read = true;
    for (const SourceFacts& source : facts_.sources) {
      if (!Concerns(source.id)) continue;
      all_read = all_read && source.sight != SourceFacts::Sight::kIgnored;
      if (source.sight == SourceFacts::Sight::kIgnored) continue;
      const ContentPtr& present = source.history.present().content;
      const bool known = present && source.sight == SourceFacts::Sight::kWatched;
      const Reading* reading =
          Read({source.id, known ? std::optional(present->digest) : std::nullopt});
      if (reading == nullptr) return;
      AddRefusals(source.id, *reading);
      if (!lacking) lacking = reading->lacking;
      std::erase_if(*lacking, [&](const auto& key) { return !reading->lacking.contains(key); });
    }
    if (!lacking || !all_read) return;
    for (const std::string& key : *lacking) {
      result_.refusals.push_back(key + ": is required, but no source supplies it");
    }
  }

  void AddRefusals(const SourceId& source, const Reading& reading) {
    const Use& use = workload_.pods.UseOf(source);
    for (const Reading::Fault& fault : reading.faults) {
      if (use.fixed.Has(fault.key) || use.live.Has(fault.key) || Named(source)) {
        result_.refusals.push_back(fault.text);
      }
    }
  }

  const Reading* Read(const ReadingQuestion& question) {
    const auto answer = facts_.answers.readings.find(question);
    if (answer == facts_.answers.readings.end()) {
      Ask(question);
      return nullptr;
    }
    if (answer->second.ok()) return &*answer->second;
    if (question.revision == 0) result_.unjudged = answer->second.error();
    return nullptr;
  }

  void Ask(Question question) {
    if (!result_.question) result_.question = std::move(question);
  }

  const Facts& facts_;
  const Workload& workload_;
  const Record* record_;
  const Settings& settings_;
  const bool rolled_;
  Comparison result_;
};

}  // namespace

Comparison Compare(const Facts& facts, const Record* record, const Settings& settings) {
  return Comparer(facts, record, settings).Run();
}

}  // namespace hotconf::reloader
