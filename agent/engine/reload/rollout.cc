#include "agent/engine/reload/rollout.h"

#include <algorithm>
#include <utility>

#include "config/key_template.h"

namespace hotconf {
namespace {

using rollout::Decision;
using rollout::Fetched;

constexpr Duration kRevisionRetry = std::chrono::seconds(5);

// The ConfigMap, if the source's content is all in one and could be read again from a copy of it.
std::optional<ObjectId> RevisableObject(const SourceSpec& spec,
                                        const std::string& default_namespace) {
  const kube::ObjectSourceOptions* options = spec.in_cluster();
  if (options == nullptr || options->kind != kConfigMapKind || options->name.empty() ||
      options->ns == "*" || spec.layer.sensitive || ReadsAnnotations(spec.layer.key_template)) {
    return std::nullopt;
  }
  return ObjectId{kConfigMapKind, options->ns.empty() ? default_namespace : options->ns,
                  options->name};
}

}  // namespace

void Rollout::AddRights(const SourceSpec& spec, const rollout::FleetOptions& fleet,
                        kube::Rights& rights) {
  rollout::FleetView::AddLeaseRights(fleet, rights);
  if (spec.rollout.value().needs_labels()) rollout::FleetView::AddNodeRights(fleet, rights);
  const std::optional<ObjectId> object = RevisableObject(spec, rights.default_namespace());
  if (object && fleet.revisions > 0) rollout::Revisions::AddRights(*object, rights);
}

Rollout::Rollout(rollout::FleetView& fleet, std::shared_ptr<const SourceSpec> spec, RulesPtr rules,
                 Logger logger, Hooks hooks)
    : fleet_(fleet),
      spec_(std::move(spec)),
      key_{spec_->name(), spec_->Describe()},
      rules_(std::move(rules)),
      logger_(logger),
      hooks_(std::move(hooks)),
      facts_{.source = key_.name,
             .node = fleet.options().node,
             .schedule = spec_->rollout.value(),
             .grace = fleet.options().grace,
             .revisions = fleet.options().revisions},
      refetch_(fleet.client().loop()),
      rekeep_(fleet.client().loop()),
      timer_(fleet.client().loop()),
      member_(fleet.Subscribe([this] { Wake(); })) {
  member_->source = key_;
  if (const auto object = RevisableObject(*spec_, fleet.client().default_namespace());
      object && facts_.revisions > 0) {
    revisions_.emplace(fleet.client(), fleet.options().lease, key_, *object);
  }
  Wake();
}

void Rollout::Restore(const SavedRollout* saved, const std::vector<LayerPtr>& last_good) {
  if (saved != nullptr) {
    node_.record = saved->record;
    contents_ = saved->earlier;
  } else if (!last_good.empty()) {
    const std::string digest = RolloutDigest(last_good);
    node_.record.taken = {.digest = digest, .proves = digest, .finished = true};
  }
  if (!node_.record.taken.digest.empty()) contents_[node_.record.taken.digest] = last_good;
  Offer(objects_, !pace_);
}

void Rollout::Vouch() {
  facts_.vouched = true;
  Wake();
}

void Rollout::Offer(const std::optional<SharedObjects>& objects, bool excluded) {
  objects_ = objects;
  if (excluded) {  // A relabel is no rollout: the node leaves at once, and comes back as a new one.
    node_ = {};
    contents_.clear();
    facts_.in_force = false;
    pace_.reset();
  } else if (!pace_) {
    pace_.emplace();
  }
  if (!objects) facts_.newest.clear();
  if (pace_ && !facts_.in_force) {
    ParseNow();
    // No verdict is to go by a decision on other content.
    pace_.emplace();
    decision_.looking = true;
  }
  Wake();
}

// There may be no verdict to do this, until it is known what the content is.
void Rollout::ParseNow() {
  if (!objects_) return;
  SourceContent content{.spec = spec_, .objects = objects_};
  Parse(rules_, content);
  See(content);
}

void Rollout::See(const SourceContent& parsed) {
  const std::vector<LayerPtr> layers = CurrentLayers(parsed);
  facts_.newest = parsed.rollout_digest;
  facts_.newest_in_v1 = RolloutDigestOfVersion1(layers);
  if (facts_.newest_in_v1 == facts_.newest) facts_.newest_in_v1.clear();
  facts_.effect = parsed.effect;
  facts_.has_revisions = revisions_ && !ContentDigest(layers).empty();
  newest_object_ = parsed.parsed.size() == 1 ? parsed.parsed.front().object : nullptr;
  if (spec_->in_cluster() != nullptr && std::exchange(stamped_, parsed.objects) != parsed.objects) {
    provenance_ = {*spec_->in_cluster(), rollout::StampOf(parsed.objects.value())};
  }
  for (auto& [digest, kept] : contents_) {
    if (LacksSecrets(kept)) kept = WithSecretsOf(layers, kept, digest);
  }
}

void Rollout::Remember(const SourceContent& judged, const Conclusion& conclusion) {
  rules_ = judged.parsed_by;
  if (!pace_ || !judged.pace) return;
  if (judged.objects) See(judged);
  const bool tried = judged.objects && !judged.deferred();
  facts_.pinned = conclusion.pinned;
  rejection_ = tried && judged.rollout_digest != judged.pace->kept ? conclusion.rejection : "";
  const std::string digest =
      tried && conclusion.rejection.empty() ? judged.rollout_digest : judged.pace->kept;
  if (conclusion.published && !conclusion.pinned && !digest.empty()) {
    const bool newest = judged.objects && digest == judged.rollout_digest;
    if (newest || digest != node_.record.taken.digest)
      taken_object_ = newest ? newest_object_ : nullptr;
    Took(node_, facts_, digest, newest ? judged.effect : std::nullopt);
    contents_[digest] = judged.last_good.value();
    facts_.in_force = true;
    facts_.vouched = false;
    if (newest) facts_.effect.reset();
    // Until the next decision. Any change of the pace asks for a verdict, so there must be no
    // other.
    if (digest != judged.pace->kept) pace_ = Pace{.kept = digest, .weighs = judged.pace->weighs};
  }
  Wake();
}

void Rollout::Wake() {
  timer_.Start(Duration::zero(), [this] { Reconsider(); });
}

void Rollout::AfterLooking(std::function<void()> done) {
  waiters_.push_back(std::move(done));
  Wake();
}

SavedRollout Rollout::saved() const {
  SavedRollout saved{node_.record};
  for (const rollout::Taken& earlier : node_.record.earlier) {
    if (const auto found = contents_.find(earlier.digest); found != contents_.end())
      saved.earlier.insert(*found);
  }
  return saved;
}

rollout::RolloutStatus Rollout::Status() const {
  rollout::RolloutStatus status = decision_.status;
  for (Error& problem : status.problems) problem.source = key_.name;
  Errors own = fleet_.LeaseProblems(key_);
  if (facts_.schedule.needs_labels()) {
    if (const std::optional<Error> problem = fleet_.NodeProblem()) own.push_back(*problem);
  }
  if (revision_fault_) own.push_back(*revision_fault_);
  status.problems.insert(status.problems.begin(), own.begin(), own.end());
  return status;
}

void Rollout::Gather() {
  facts_.now = WallNow();
  fleet_.Describe(key_, facts_);
  const std::optional<Labels> labels = facts_.schedule.needs_labels() ? fleet_.labels() : Labels();
  if (labels) facts_.wave = facts_.schedule.WaveOf(facts_.node, *labels);
  facts_.outputs = hooks_.findings ? hooks_.findings() : std::vector<OutputFinding>();
  facts_.at_hand = {facts_.newest};
  for (const auto& [digest, layers] : contents_) {
    if (!LacksSecrets(layers)) facts_.at_hand.insert(digest);
  }
  facts_.at_hand.erase("");
  facts_.revision = facts_.has_revisions && taken_object_ &&
                            !ContentDigest(contents_[node_.record.taken.digest]).empty()
                        ? revisions_.value().NameOf(*taken_object_)
                        : "";
}

void Rollout::Reconsider() {
  const std::optional<Pace> before = pace_;
  const bool was_usable = usable();
  decision_ = {};
  Gather();
  if (pace_) {
    decision_ = Decide(node_, facts_);
    // A node's labels say which content it starts with.
    const bool unlabelled = !facts_.wave && !fleet_.NodeProblem();
    decision_.looking =
        decision_.looking || (unlabelled && node_.record.taken.at_start && !facts_.in_force);
    SetPace();
    Fetch();
    KeepRevisions();
    Announce();
  }
  Tell();
  if (decision_.wake) {
    // The timer is monotonic and the due time is not: look again, in case the clock is set.
    constexpr Duration kLongestSleep = std::chrono::minutes(1);
    timer_.Start(std::min<Duration>(*decision_.wake - facts_.now, kLongestSleep),
                 [this] { Reconsider(); });
  }
  if (decision_.retry && hooks_.retry) hooks_.retry();
  hooks_.changed(pace_ != before || usable() != was_usable);
  if (looking()) return;
  for (const auto& done : std::exchange(waiters_, {})) done();
}

void Rollout::SetPace() {
  const rollout::Record& record = node_.record;
  Pace& pace = pace_.emplace(Pace{.kept = decision_.keep});
  if (decision_.leave != Decision::Leave::kNo) pace.admitted = facts_.newest;
  pace.if_files_stay = decision_.leave == Decision::Leave::kIfFilesStay;
  pace.weighs = !facts_.outputs.empty();
  const auto kept = contents_.find(pace.kept);
  if (kept != contents_.end() && (pace.kept != record.taken.digest || !facts_.in_force))
    pace.layers = kept->second;
  std::erase_if(contents_, [&](const auto& content) {
    const std::string& digest = content.first;
    return digest != record.taken.digest &&
           std::ranges::count(record.earlier, digest, &rollout::Taken::digest) == 0 &&
           !(facts_.fetched && digest == facts_.fetched->digest);
  });
}

void Rollout::Tell() {
  member_->amend = nullptr;
  member_->recalls = node_.memory.lost_since.has_value();
  member_->report = rollout::SourceReport{.state = rollout::SourceReport::State::kExcluded};
  if (pace_) {
    member_->amend = [node = node_, facts = facts_](rollout::LeaseState& stored) {
      Amend(stored, node, facts);
    };
    member_->report = ReportOf(node_, facts_, decision_, rejection_);
    if (member_->report->digest == facts_.newest) member_->report->provenance = provenance_;
    // A start is no news.
    const bool starting = !facts_.in_force && rejection_.empty() && !facts_.waits_for_another &&
                          (looking() || !decision_.lacks_content());
    if (starting || decision_.status.digest.empty()) member_->report.reset();
  }
  fleet_.Update();
  const std::pair now(decision_.on_trial, pace_ && decision_.lacks_content());
  const std::pair before(std::exchange(member_->on_trial, now.first),
                         std::exchange(member_->lacks_content, now.second));
  if (now != before) fleet_.Notify();
}

void Rollout::Fetch() {
  if (decision_.fetch.empty() || decision_.fetch == std::exchange(fetching_, decision_.fetch))
    return;
  revisions_.value().Fetch(fetching_, [this](Fetched::Outcome outcome, const ObjectPtr& object) {
    Fetched& fetched = facts_.fetched.emplace(Fetched{fetching_, outcome});
    if (object) {
      SourceContent content{.spec = spec_, .objects = Objects{object}};
      Parse(rules_, content);
      fetched.digest = content.rollout_digest;
      contents_.try_emplace(fetched.digest, CurrentLayers(content));
    } else {
      refetch_.Start(kRevisionRetry, [this] {
        fetching_.clear();
        Wake();
      });
    }
    Wake();
  });
}

// Once at the start, and whenever this node is the one to make a revision.
void Rollout::KeepRevisions() {
  const std::vector<rollout::GoodContent>& good = node_.record.lease.good;
  if (!facts_.has_revisions || !facts_.in_force || fleet_.options().read_only ||
      facts_.access != rollout::Facts::Access::kRead) {
    return;
  }
  const bool listed =
      !good.empty() && !facts_.revision.empty() && good.back().revision == facts_.revision;
  const bool keeper = listed && good.back().keeper == facts_.node;
  if (kept_for_ && (!keeper || *kept_for_ == facts_.revision)) return;
  kept_for_ = listed ? facts_.revision : "";
  rollout::Revisions::Upkeep upkeep{listed ? taken_object_ : nullptr, keeper, {}, facts_.revisions};
  for (size_t i = good.size() - std::min(good.size(), facts_.revisions); i < good.size(); ++i) {
    upkeep.needed.push_back(good[i].revision);
  }
  revisions_.value().Keep(std::move(upkeep), [this](const std::optional<Error>& fault) {
    // A policy refuses the revision of content that the ConfigMap no longer has.
    const bool too_late =
        fault && fault->code == ErrorCode::kInvalid && taken_object_ != newest_object_;
    revision_fault_ = too_late ? std::nullopt : fault;
    if (revision_fault_) {
      rekeep_.Start(Jitter(fleet_.client().options().max_retry_delay, 0.5), [this] {
        kept_for_.reset();
        Wake();
      });
    }
    Wake();
  });
}

void Rollout::Announce() {
  const rollout::RolloutStatus& status = decision_.status;
  if (std::exchange(logged_note_, status.note) != status.note && !status.note.empty()) {
    logger_.Info("rollout",
                 {{"source", key_.name}, {"digest", status.digest}, {"note", status.note}});
  }
  if (!status.halt) return announced_halt_.clear();
  if (std::exchange(announced_halt_, status.digest) == status.digest || fleet_.options().read_only)
    return;
  const bool by_operator = status.halt->node == halt::kOperator;
  if (by_operator ? facts_.wave != 0 : status.halt->node != facts_.node) return;
  for (const ObjectPtr& object : objects_.value_or(Objects())) {
    if (object->uid.empty()) continue;
    fleet_.events().Warn({object->id.kind == kSecretKind ? "Secret" : "ConfigMap", object->id.ns,
                          object->id.name, object->uid, object->version},
                         "RolloutHalted", status.halt->ToString());
  }
}

}  // namespace hotconf
