#include "agent/engine/reload/watched_source.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "agent/engine/reload/emptiness.h"
#include "config/key_template.h"
#include "watchers/source/same_data.h"

namespace hotconf {
namespace {

constexpr std::string_view kLostEntries = "is optional, and the entries that it had have gone";

bool HasEntries(const std::optional<SharedList<LayerPtr>>& layers) {
  return layers && std::ranges::any_of(
                       *layers, [](const LayerPtr& layer) { return !layer->entries.empty(); });
}

bool HoldsBack(const Hold& hold, const ObjectId& object) {
  const auto from_object = [&object](const ValuePtr& value) {
    return value && value->entry && value->entry->origin->object == object;
  };
  return from_object(hold.wanted) || from_object(hold.running);
}

// A layer that was restored from saved state is another object, even if nothing has changed.
bool SameEntries(const Layer& a, const Layer& b) {
  return a.findings.errors == b.findings.errors &&
         std::ranges::equal(a.entries, b.entries, [](const EntryPtr& x, const EntryPtr& y) {
           return SameContent(*x, *y);
         });
}

// `judged` is null for an object that has not been through the verdict.
ObjectState StateOf(const LayerPtr& judged, const LayerPtr& in_force, const Snapshot& running) {
  if (!judged) return ObjectState::kWaiting;
  if (judged != in_force && !(in_force && SameEntries(*judged, *in_force)))
    return ObjectState::kRejected;
  const bool held = std::ranges::any_of(
      running.holds, [&](const Hold& hold) { return HoldsBack(hold, judged->origin->object); });
  return held ? ObjectState::kHeld : ObjectState::kInForce;
}

// An issued secret is followed even under a rollback.
ObjectState StateUnderPin(const LayerPtr& judged, const Snapshot& running) {
  const bool followed = judged && judged->origin->issued &&
                        std::ranges::any_of(running.values, [&](const ValuePtr& value) {
                          return value->entry && *value->entry->origin == *judged->origin;
                        });
  return followed ? ObjectState::kInForce : ObjectState::kPinned;
}

}  // namespace

WatchedSource::WatchedSource(const SourceSpec& spec, const Connections& connections,
                             std::shared_ptr<rollout::FleetView> fleet, const RulesPtr& rules,
                             Logger logger, Hooks hooks)
    : content_{std::make_shared<const SourceSpec>(spec)},
      address_(spec.location->Resolve(connections)),
      fleet_(std::move(fleet)),
      logger_(logger),
      hooks_(std::move(hooks)),
      settle_(connections.loop),
      source_(spec.location->Open(connections, rules->limits, [this] { OnSourceChange(); })) {
  if (fleet_ && spec.when) node_changes_ = fleet_->Subscribe([this] { OnSourceChange(); });
  if (fleet_ && spec.rollout) StartRollout(rules);
  Take();
}

void WatchedSource::StartRollout(const RulesPtr& rules) {
  const auto changed = [this](bool pace_changed) {
    content_.pace = rollout_->pace();
    hooks_.on_event(pace_changed ? Event::kTaken : Event::kStatus);
  };
  rollout_ = std::make_unique<Rollout>(*fleet_, content_.spec, rules, logger_,
                                       Rollout::Hooks{hooks_.findings, hooks_.retry, changed});
}

void WatchedSource::Refresh(std::function<void()> done) {
  if (rollout_) {
    done = lifetime_.Guard([this, then = std::move(done)] { rollout_->AfterLooking(then); });
  }
  if (!node_changes_) return source_->Refresh(std::move(done));
  source_->Refresh([this, then = std::move(done)] { fleet_->RefreshNode(lifetime_.Guard(then)); });
}

SourceContent WatchedSource::Latest() const {
  SourceContent latest = content_;
  latest.objects = Offered();
  latest.pace.reset();
  return latest;
}

void WatchedSource::Take() {
  settle_.Stop();
  seen_ = Offered();
  const bool excluded = Applies() == false;
  const bool news = std::exchange(content_.objects, seen_) != seen_;
  ever_taken_ = ever_taken_ || content_.objects;
  if (!rollout_ || (!news && content_.pace.has_value() != excluded)) return;
  rollout_->Offer(content_.objects, excluded);
  content_.pace = rollout_->pace();
}

void WatchedSource::TakeAndTell() {
  Take();
  hooks_.on_event(Event::kTaken);
}

void WatchedSource::CatchUp() {
  if (!spec().manual && content_.objects != Offered()) TakeAndTell();
}

void WatchedSource::Remember(const SourceContent& judged, const Conclusion& conclusion) {
  if (conclusion.published) {
    NoteLoss(judged);
    if (spec().in_cluster() != nullptr && content_.last_good && judged.last_good) {
      edits_.Note(*content_.last_good, *judged.last_good);
    }
    content_.last_good = judged.last_good;
  }
  judged_ = judged.objects;
  content_.emptied = judged.emptied;
  if (content_.last_good) content_.inherited.clear();
  content_.parsed = judged.parsed;
  content_.parsed_by = judged.parsed_by;
  content_.rollout_digest = judged.rollout_digest;
  deferred_ = judged.deferred();
  if (!rollout_) return;
  rollout_->Remember(judged, conclusion);
  content_.pace = rollout_->pace();
}

void WatchedSource::NoteLoss(const SourceContent& judged) {
  if (!spec().optional || Applies() != true) return;
  if (HasEntries(judged.last_good)) {
    lost_entries_ = false;
  } else if (HasEntries(content_.last_good) &&
             std::ranges::none_of(judged.parsed, [](const ParsedObject& parsed) {
               return parsed.object->document != nullptr;
             })) {
    lost_entries_ = true;
    logger_.Warn("about a source", {{"source", spec().name()}, {"note", kLostEntries}});
  }
}

void WatchedSource::Inherit(const std::vector<LayerPtr>& layers) {
  for (const LayerPtr& layer : layers) {
    const ObjectId& id = layer->origin->object;
    if (id.kind == spec().kind && id.ToString() == spec().Describe())
      content_.inherited.push_back(layer);
  }
}

void WatchedSource::Restore(std::vector<LayerPtr> last_good, const SavedRollout* saved) {
  if (rollout_) {
    rollout_->Restore(saved, last_good);
    content_.pace = rollout_->pace();
  }
  content_.last_good = std::move(last_good);
}

bool WatchedSource::looking() const {
  if (!Applies()) return !fleet_->NodeProblem();
  if (rollout_ && rollout_->looking()) return true;
  return Applies() == true && !source_->state().loaded && !source_->state().fault;
}

bool WatchedSource::usable() const {
  // A source that was excluded goes on giving nothing until its rollout has content for it.
  if (rollout_ && !rollout_->usable()) return content_.last_good && content_.last_good->empty();
  return content_.objects || (content_.last_good && !LacksSecrets(*content_.last_good));
}

bool WatchedSource::outdated() const {
  return !content_.emptied.empty() || (!spec().optional && !content_.objects && content_.last_good);
}

bool WatchedSource::vacant() const {
  if (spec().allow_empty || content_.parsed.size() != 1 || !content_.emptied.empty()) return false;
  const auto& [object, layer] = content_.parsed.front();
  return IsVacant(spec(), *object, *layer);
}

bool WatchedSource::Diverges(const Snapshot& running) const {
  if (spec().local() == nullptr) return false;
  return outdated() ||
         std::ranges::count(ObjectStatuses(running, /*pinned=*/false), ObjectState::kRejected,
                            &ObjectStatus::state) > 0 ||
         (content_.parsed.size() == 1 && !content_.parsed.front().layer->findings.errors.empty());
}

bool WatchedSource::DivergesFromPin(const Layer& pinned) const {
  if (spec().local() == nullptr) return false;
  if (outdated()) return true;
  std::map<std::string_view, const Entry*> in_files;
  for (const auto& [object, layer] : content_.parsed) {
    if (!layer->findings.errors.empty()) return true;
    for (const EntryPtr& entry : layer->entries) {
      if (!entry->form.is_empty_mapping()) in_files[entry->key] = entry.get();
    }
  }
  std::set<std::string_view> pinned_keys;
  for (const EntryPtr& entry : pinned.entries) {
    pinned_keys.insert(entry->key);
    const Origin& origin = *entry->origin;
    const bool own =
        origin.source == spec().name() ||
        (!content_.parsed.empty() && origin.object == content_.parsed.front().object->id);
    if (!own || IsUnsaved(*entry) || entry->form.is_empty_mapping()) continue;
    const auto now = in_files.find(entry->key);
    if (now == in_files.end() || !SameContent(*entry, *now->second)) return true;
  }
  return std::ranges::any_of(in_files,
                             [&](const auto& one) { return !pinned_keys.contains(one.first); });
}

FileActivity WatchedSource::Activity() const {
  const SourceState& state = source_->state();
  return {.writing = state.writing, .pending = OffersUnjudged(), .rewritten = state.rewritten};
}

std::optional<Error> WatchedSource::Problem() const {
  if (auto unknown = node_changes_ ? fleet_->NodeProblem() : std::nullopt) return unknown;
  return OwnProblem();
}

std::optional<Error> WatchedSource::OwnProblem() const {
  if (Applies() != true) return std::nullopt;
  std::optional<Error> problem = ProblemOf(spec(), source_->state());
  if (problem && !source_->state().fault && content_.last_good) {
    const bool keyless = source_->state().keyless;
    problem->message = keyless ? "has no entries left" : "does not exist";
    problem->message += LacksSecrets(*content_.last_good)
                            ? ", and without persistSecrets its secrets were not saved"
                            : "; its last good content is kept";
    if (keyless) problem->message += "; to accept that, set `allowEmpty: true` on the source";
  }
  return problem;
}

SourceStatus WatchedSource::Status(const Snapshot& running, bool pinned) const {
  using State = SourceStatus::State;
  const SourceState& state = source_->state();
  const std::vector<LayerPtr> last_good = content_.last_good.value_or(std::vector<LayerPtr>());
  SourceStatus status{.name = spec().name(),
                      .kind = spec().kind,
                      .state = state.loaded ? State::kCurrent : State::kLoading,
                      .problem = Problem(),
                      .digest = content_.last_good && !pinned ? ContentDigest(last_good) : "",
                      .notes = state.notes};
  if (Applies() == false) {
    status.state = State::kExcluded;
    return status;
  }
  if (state.fault) {
    status.state = State::kStale;
  } else if (state.missing) {
    status.state = spec().IsAbsent(state) ? State::kAbsent : State::kMissing;
  }
  status.waiting = state.settling || OffersUnjudged() || (deferred_ && !pinned);
  if (status.problem || !state.loaded) {
    status.age = WallNow() - (state.fault && state.loaded ? state.current_at : missing_since_);
  }
  if (state.loaded && content_.objects != Offered() && !settle_.active()) {
    status.notes.emplace_back("a change is waiting for SIGHUP or `hotconf reload`");
  }
  if (lost_entries_) status.notes.emplace_back(kLostEntries);
  if (rollout_) {
    status.rollout = rollout_->Status();
    // A halt is among the problems.
    if (!status.rollout->note.empty() && !status.rollout->halt)
      status.notes.push_back(status.rollout->note);
  }
  status.objects = ObjectStatuses(running, pinned);
  return status;
}

std::vector<ObjectStatus> WatchedSource::ObjectStatuses(const Snapshot& running,
                                                        bool pinned) const {
  std::map<ObjectId, LayerPtr> good;
  for (const LayerPtr& layer : content_.last_good.value_or(std::vector<LayerPtr>())) {
    good[layer->origin->object] = layer;
  }
  std::map<const SourceObject*, LayerPtr> judged;
  for (const ParsedObject& parsed : content_.parsed) {
    if (!deferred_ || parsed.layer == good[parsed.object->id])
      judged[parsed.object.get()] = parsed.layer;
  }
  const HoldsByKey holds(running.holds);
  std::vector<ObjectStatus> statuses;
  for (const ObjectPtr& object : source_->state().objects) {
    const LayerPtr& in_force = good[object->id];
    statuses.push_back({object->id, object->version,
                        pinned ? StateUnderPin(judged[object.get()], running)
                               : StateOf(judged[object.get()], in_force, running),
                        in_force && !pinned ? in_force->origin->version : ""});
    if (in_force && !pinned && spec().in_cluster() != nullptr) {
      statuses.back().hidden = edits_.HiddenIn(*in_force, running, holds);
    }
  }
  return statuses;
}

std::optional<bool> WatchedSource::Applies() const {
  if (!node_changes_) return true;
  const std::optional<Labels>& labels = fleet_->labels();
  return labels ? std::optional(spec().when.value().Matches(*labels)) : std::nullopt;
}

std::optional<SharedObjects> WatchedSource::Offered() const {
  const SourceState& state = source_->state();
  if (Applies() == false) return Objects();
  if (!Applies() || !state.loaded || (state.missing && !spec().IsAbsent(state)))
    return std::nullopt;
  if (seen_ && seen_->items() == state.objects) return seen_;
  return state.objects;
}

bool WatchedSource::OffersUnjudged() const {
  const std::optional<SharedObjects> offered = Offered();
  return offered && offered != judged_;
}

bool WatchedSource::OffersWhatWasTaken() const {
  const bool annotated = ReadsAnnotations(spec().layer.key_template);
  const auto same = [annotated](const ObjectPtr& a, const ObjectPtr& b) {
    return a->uid == b->uid && SameData(*a, *b) && (!annotated || a->annotations == b->annotations);
  };
  return seen_ && content_.objects && std::ranges::equal(*seen_, *content_.objects, same);
}

void WatchedSource::OnSourceChange() {
  LogNews();
  std::optional<SharedObjects> offered = Offered();
  if (offered == seen_) return hooks_.on_event(Event::kStatus);
  if (!offered) missing_since_ = WallNow();
  seen_ = std::move(offered);

  if (!ever_taken_) return TakeAndTell();
  if ((spec().manual || !hooks_.gate_open()) && OffersWhatWasTaken()) return TakeAndTell();
  if (!hooks_.gate_open()) return hooks_.on_event(Event::kIgnored);
  if (spec().manual) return hooks_.on_event(Event::kStatus);
  if (spec().settle == Duration::zero()) return TakeAndTell();
  settle_.Start(spec().settle, [this] {
    if (hooks_.gate_open()) return TakeAndTell();
    hooks_.on_event(Event::kStatus);
  });
  hooks_.on_event(Event::kStatus);
}

void WatchedSource::LogNews() {
  const std::vector<std::string>& notes = source_->state().notes;
  for (const std::string& note : notes) {
    if (std::ranges::count(logged_notes_, note) > 0) continue;
    logger_.Warn("about a source", {{"source", spec().name()}, {"note", note}});
  }
  logged_notes_ = notes;

  const std::optional<Error> problem = Problem();
  if (std::exchange(logged_problem_, problem) == problem) return;
  if (problem) {
    logger_.Warn("cannot read a source", {{"source", spec().name()}, {"error", problem->message}});
  } else {
    logger_.Info("a source can be read again", {{"source", spec().name()}});
  }
}

}  // namespace hotconf
