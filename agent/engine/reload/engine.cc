#include "agent/engine/reload/engine.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "agent/engine/reload/addresses.h"
#include "agent/engine/reload/pin.h"
#include "agent/engine/reload/secrecy.h"
#include "base/core/host.h"
#include "base/core/text.h"

namespace hotconf {

Engine::Engine(Loop& loop, net::HttpClient& http, Log& log, EngineConfig config, Options options)
    : loop_(loop),
      http_(http),
      log_(log),
      options_(std::move(options)),
      config_(std::move(config)),
      journal_(config_.history),
      announcer_(log, config_.rules),
      own_keys_(log),
      earlier_secrets_(loop,
                       {[this] { return IssuedInUse(); },
                        [this](const std::string& version) { return sources_.Offers(version); },
                        [this] { Wake(); }}),
      start_timeout_(loop),
      queue_(loop, [this] { Wake(); }),
      step_(loop),
      trim_(loop),
      keeper_(loop, log.Get("state"), options_.state, options_.on_status),
      previewer_(loop),
      judge_(loop) {
  UseCluster(config_.cluster);
  sources_ = SourcesFor(config_);
  if (const auto& saved = keeper_.restored()) Restore(*saved);
  if (const auto& unsaved = keeper_.unsaved()) RestoreUnsavedPin(unsaved->pinned);
  start_timeout_.Start(config_.source_timeout, [this] {
    within_start_timeout_ = false;
    Wake();
  });
  Wake();
}

void Engine::Reload(Done done) {
  queue_.PushAfterRefresh({.trigger = Trigger::kReload, .done = {std::move(done)}}, sources_,
                          config_.source_timeout);
}

void Engine::Reconfigure(EngineConfig config, Replacement::Adopted adopted, Done done,
                         Trigger trigger) {
  SourceSet sources = SourcesFor(config);
  ReloadRequest request{.trigger = trigger, .done = {std::move(done)}};
  request.replacement = std::make_unique<Replacement>(
      Replacement{std::move(config), std::move(sources), std::move(adopted)});
  if (trigger != Trigger::kReload) return queue_.Push(std::move(request));
  queue_.PushAfterRefresh(std::move(request), sources_, config_.source_timeout);
}

void Engine::RecordRejection(const Errors& errors, Trigger trigger) {
  journal_.Refused(trigger, errors, *store_.Current());
  announcer_.Refused(errors);
  Save();
  Wake();
}

void Engine::Rollback(uint64_t generation, Done done) {
  queue_.Push({.trigger = Trigger::kRollback, .generation = generation, .done = {std::move(done)}});
}

void Engine::Resume(Done done) {
  queue_.Push({.trigger = Trigger::kResume, .done = {std::move(done)}});
}

void Engine::Release(Done done, std::optional<std::vector<OutputValue>> values) {
  queue_.Push(
      {.trigger = Trigger::kRelease, .released = std::move(values), .done = {std::move(done)}});
}

void Engine::ReportFailure(const LocalFailure& failure) {
  journal_.Undelivered(failure);
  Save();
  Wake();
}

void Engine::Preview(const Proposal& proposal, Previewer::Done done) {
  previewer_.Submit(config_.rules, sources_, store_.Current(), cluster_.get(), proposal,
                    std::move(done));
}

EngineStatus Engine::Status(StatusDetail detail) const {
  EngineStatus status{.problems = journal_.isolated(),
                      .last_rejection = journal_.last_rejection(),
                      .outdated = std::ranges::any_of(sources_, &WatchedSource::outdated),
                      .counts = journal_.counts(),
                      .saved_generation = keeper_.saved_generation()};
  std::ranges::move(sources_.Problems(within_start_timeout_), std::back_inserter(status.problems));
  std::ranges::move(earlier_secrets_.Problems(), std::back_inserter(status.problems));
  std::ranges::move(keeper_.Problems(), std::back_inserter(status.problems));
  if (!started()) {
    status.held_back = sources_.HeldBack();
    status.waiting_for = sources_.Awaited(/*within_start_timeout=*/true);
    if (const std::optional<Error> obstacle = pin_ ? PinObstacle(sources_) : std::nullopt) {
      status.problems.push_back(*obstacle);
      status.waiting_for.emplace_back("`hotconf resume`");
    }
    if (status.waiting_for.empty()) status.waiting_for.emplace_back("a valid configuration");
  }
  if (pin_) status.pin = EngineStatus::Pinned{pin_->generation, pin_->since, pin_->overtaken};
  const bool sound = !status.last_rejection && status.problems.empty();
  for (const auto& source : sources_) {
    if (source->vacant()) status.vacant.insert(source->spec().name());
    if (source->spec().local() != nullptr)
      status.activity[source->spec().name()] = source->Activity();
    if (pin_ ? source->DivergesFromPin(*pin_->layer)
             : !sound && source->Diverges(*store_.Current()))
      status.diverged.insert(source->spec().name());
  }
  if (detail == StatusDetail::kSummary) return status;

  status.warnings = journal_.warnings();
  if (!own_keys_.hot_refresh()) status.notes.push_back(OwnKeysListener::HotRefreshNote());
  if (!journal_.read_afresh().empty()) {
    status.notes.push_back(
        "without persistSecrets, these held or pinned secrets were read afresh at the restart: " +
        Join(journal_.read_afresh(), ", "));
  }
  for (const auto& source : sources_) {
    status.sources.push_back(source->Status(*store_.Current(), pin_.has_value()));
  }
  return status;
}

SourceSet Engine::SourcesFor(const EngineConfig& config) {
  const Connections connections{loop_, http_, (cluster_ ? cluster_ : config.cluster).get(),
                                std::bind_front(&EarlierSecrets::Add, &earlier_secrets_)};
  const auto on_event = [this](WatchedSource::Event event) {
    if (event == WatchedSource::Event::kIgnored) announcer_.ChangeIgnored();
    dirty_ = dirty_ || event == WatchedSource::Event::kTaken;
    Wake();
  };
  const WatchedSource::Hooks hooks{on_event, [this] { return own_keys_.hot_refresh(); },
                                   options_.findings, options_.retry_outputs};
  const auto open = [&](const SourceSpec& spec) {
    std::shared_ptr<rollout::FleetView> fleet = spec.per_node() ? fleet_.lock() : nullptr;
    if (spec.per_node() && !fleet && connections.kube != nullptr) {
      fleet_ = fleet = std::make_shared<rollout::FleetView>(*connections.kube, log_, config.fleet);
    }
    return std::make_shared<WatchedSource>(spec, connections, std::move(fleet), config.rules,
                                           log_.Get("sources"), hooks);
  };
  return sources_.Successor(config.sources, config.rules->limits == config_.rules->limits, open);
}

void Engine::Restore(const SavedState& saved) {
  journal_.Restore(saved.history);
  journal_.Conceal(SecrecyUnder(config_));
  pin_ = saved.pin;
  moved_at_ = saved.moved_at;
  addresses_ = AddressesIn(saved, sources_, keeper_.hash_key());
  std::set<std::string> moved;
  for (const auto& [identity, address] : AddressesOf(sources_, keeper_.hash_key())) {
    const auto earlier = addresses_.find(identity);
    if (earlier == addresses_.end() || earlier->second.SameAs(address)) continue;
    moved.insert(identity);
    log_.Get("state").Warn(
        "saved content is not used, as its query, user, namespace or server has changed",
        {{"source", address.place}});
  }
  sources_.Restore(saved, moved);
}

// The process before this one rolled back to `generation`, or resumed, and could not save.
void Engine::RestoreUnsavedPin(uint64_t generation) {
  if (generation == (pin_ ? pin_->generation : 0)) return;
  if (generation == 0) return pin_.reset();
  Snapshot saved;
  if (const auto& restored = keeper_.restored()) {
    saved = {.generation = restored->generation, .values = restored->values};
  }
  if (const auto values = history().ValuesAt(generation, saved); values.ok()) {
    pin_ = Pin{generation, WallNow(), PinnedLayer(*values)};
  } else {
    keeper_.ReportLoss(
        {fmt::format("the rollback to generation {} is no longer in force, as that "
                     "could not be saved; `hotconf reload` accepts that",
                     generation)});
  }
}

Secrecy Engine::SecrecyUnder(const EngineConfig& config) const {
  std::set<std::string> known;
  if (const auto& saved = keeper_.restored()) {
    for (const auto& [identity, layers] : saved->last_good) known.insert(identity);
  } else {
    for (const SourceSpec& spec : config_.sources) known.insert(spec.Identity());
  }
  return SecrecyOf(config.rules, config.sources, known);
}

std::optional<Error> Engine::PinObstacle(const SourceSet& sources) const {
  const auto place = MovedPlace(addresses_, AddressesOf(sources, keeper_.hash_key()));
  if (!place) return std::nullopt;
  return Error{
      "has another query, user, namespace or server than the rollback was made with, or the "
      "stateDir has lost its hash-key; change that back, or end the rollback with `hotconf resume`"}
      .In(*place);
}

void Engine::TakeOverSecrets(const VerdictOutput& first) {
  if (const auto& saved = keeper_.restored()) earlier_secrets_.Inherit(*saved);
  if (!pin_) return;
  RecoverSecrets(first, *pin_);
  std::vector<std::string> keys;
  for (const Change& change : first.changes) {
    if (change.before && IsUnsaved(*change.before) && !IsIssued(*change.before))
      keys.push_back(change.key);
  }
  if (keys.empty()) return;
  keeper_.ReportLoss({"without persistSecrets, the rollback no longer covers " + Join(keys, ", ") +
                      "; mend that in its source, and `hotconf resume` or `hotconf reload`"});
}

IssuedObjects Engine::IssuedInUse() const {
  IssuedObjects objects;
  const SnapshotPtr snapshot = store_.Current();
  for (const ValuePtr& value : snapshot->values) AddIssued(value, objects);
  for (const OutputValue& own : snapshot->output_values) AddIssued(own.value, objects);
  options_.add_issued(objects);
  return objects;
}

void Engine::NoteAddresses(uint64_t generation) {
  SourceAddresses now = AddressesOf(sources_, keeper_.hash_key());
  if (MovedPlace(addresses_, now)) moved_at_ = generation;
  addresses_ = std::move(now);
}

void Engine::UseCluster(const std::shared_ptr<kube::Client>& cluster) {
  if (cluster_ || !cluster) return;
  cluster_ = cluster;
  announcer_.WriteEventsTo(*cluster_);
}

void Engine::Wake() {
  if (!step_.active()) step_.Start(Duration::zero(), [this] { Step(); });
}

void Engine::Step() {
  if (!judging_) {  // Otherwise its conclusion saves, and goes on.
    if (keeper_.enabled() && sources_.Rollouts() != keeper_.rollouts()) Save();
    if (std::optional<ReloadRequest> request = NextRequest()) Begin(*std::move(request));
  }
  options_.on_status();
}

std::optional<ReloadRequest> Engine::NextRequest() {
  if (!queue_.empty()) {
    Wake();  // For whatever is behind it, should it be refused without a verdict.
    return queue_.Pop();
  }
  if (!dirty_) return std::nullopt;
  if (started()) return ReloadRequest{.trigger = Trigger::kChange};
  if (const Errors fatal = sources_.LocalObstacles(); !fatal.empty()) options_.on_fatal(fatal);
  if (!sources_.Awaited(within_start_timeout_).empty()) return std::nullopt;
  return ReloadRequest{.trigger = Trigger::kStart};
}

void Engine::Begin(ReloadRequest request) {
  const Replacement* replacement = request.replacement.get();
  const EngineConfig& config = replacement != nullptr ? replacement->config : config_;
  const SourceSet& sources = replacement != nullptr ? replacement->sources : sources_;
  if (request.trigger == Trigger::kReload) {
    for (const auto& source : sources) source->Take();
  }
  Errors obstacles = replacement != nullptr ? sources_.WavesSkippedBy(sources) : Errors();
  if (obstacles.empty()) obstacles = sources.Obstacles();
  const bool other_sources = replacement != nullptr || !started();
  if (other_sources && pin_ && request.trigger != Trigger::kResume) {
    if (const std::optional<Error> obstacle = PinObstacle(sources)) obstacles.push_back(*obstacle);
  }
  if (!obstacles.empty()) {
    if (replacement != nullptr) RecordRejection(obstacles, request.trigger);
    dirty_ = dirty_ || request.trigger == Trigger::kReload;  // As in Conclude().
    return Answer(request, obstacles);
  }
  const Result<std::optional<Pin>> wanted_pin = PinFor(request);
  if (!wanted_pin.ok()) return Answer(request, {wanted_pin.error()});
  std::optional<Pin> pin = *wanted_pin;
  const Secrecy secrecy = other_sources ? SecrecyUnder(config) : nullptr;
  if (pin) pin->layer = WithSecretsMarked(pin->layer, secrecy ? secrecy : SecrecyUnder(config));

  const bool release = request.trigger == Trigger::kRelease;
  VerdictInput input{.rules = config.rules,
                     .contents = sources.Contents(),
                     .running = store_.Current(),
                     .pinned = pin ? pin->layer : nullptr,
                     .release = release && !request.released,
                     .released = request.released.value_or(std::vector<OutputValue>()),
                     .fall_back = !started() || release,
                     .follow_issued = request.trigger == Trigger::kChange,
                     .secrecy = secrecy,
                     .saved = keeper_.restored(),
                     .unsaved_generation = keeper_.unsaved().value_or(UnsavedState()).generation,
                     .policy = config.release,
                     .hash_key = keeper_.hash_key()};
  if (replacement == nullptr) dirty_ = false;
  judging_ = std::move(request);
  if (IsSlight(input)) return Conclude(pin, secrecy, ReachVerdict(std::move(input)));
  judge_.Submit([kept = std::move(input)]() mutable { return ReachVerdict(std::move(kept)); },
                [this, pin, secrecy](const VerdictOutput& result) {
                  Conclude(pin, secrecy, result);
                  options_.on_status();
                });
}

Result<std::optional<Pin>> Engine::PinFor(const ReloadRequest& request) const {
  if (request.trigger == Trigger::kResume) return std::nullopt;
  if (request.trigger != Trigger::kRollback) return pin_;
  const Result<std::vector<ValuePtr>> values =
      history().ValuesAt(request.generation, *store_.Current());
  if (!values.ok()) return values.error();
  if (request.generation < moved_at_) {
    return Error{
        fmt::format("generation {} is of another address: a source has had another query, "
                    "user, namespace or server since generation {}",
                    request.generation, moved_at_)};
  }
  const Result<LayerPtr> layer = LayerToPin(*values, *store_.Current(), keeper_.hash_key());
  if (!layer.ok()) return layer.error();
  return Pin{request.generation, WallNow(), *layer};
}

void Engine::Conclude(const std::optional<Pin>& pin, const Secrecy& secrecy,
                      const VerdictOutput& result) {
  const ReloadRequest request = std::exchange(judging_, std::nullopt).value();
  const bool accepted = result.verdict.ok();
  const bool reload = request.trigger == Trigger::kReload;
  if (accepted && request.replacement) Adopt(*request.replacement);
  if (accepted || !request.replacement) {
    sources_.Remember(result.contents, {accepted, pin.has_value(), ToString(result.errors)});
  } else if (reload) {
    dirty_ = true;  // What the sources took for it must still be judged by the rules that stay.
  }
  if (reload) keeper_.AcknowledgeDamage();
  if (accepted && request.trigger == Trigger::kResume) keeper_.ForgetLosses();
  if (accepted) {
    pin_ = pin;
    if (pin_) NoteEdits(request.trigger, result, keeper_.hash_key(), *pin_);
    if (request.replacement || !started()) NoteAddresses(result.verdict.snapshot->generation);
    if (!started()) TakeOverSecrets(result);
    Publish(request.trigger, result);
    if (secrecy) journal_.Conceal(secrecy);  // With what this very change has replaced.
  }
  if (!result.errors.empty() && journal_.Failed(request.trigger, result, *store_.Current())) {
    announcer_.Rejected(result);
  }
  ReturnMemoryAfter(result);
  Save();

  Errors errors = accepted && request.trigger == Trigger::kRelease ? Errors() : result.errors;
  if (reload && accepted) {
    std::ranges::copy(journal_.isolated(), std::back_inserter(errors));
    std::ranges::move(sources_.Unreadable(), std::back_inserter(errors));
    for (const std::string& source : request.unanswered) {
      errors.push_back({"did not answer in time, so what it gave before stays in force",
                        ErrorCode::kUnavailable, source});
    }
  }
  Answer(request, std::move(errors));
  if (!started()) options_.on_fatal(result.errors);
  if (dirty_ || !queue_.empty()) Wake();
}

void Engine::Adopt(const Replacement& replacement) {
  UseCluster(replacement.config.cluster);
  config_ = replacement.config;
  sources_ = replacement.sources;
  announcer_.set_rules(config_.rules);
  journal_.set_limits(config_.history);
  const std::shared_ptr<const rollout::FleetView> fleet = fleet_.lock();
  replacement.adopted(fleet ? fleet->options() : config_.fleet);
}

void Engine::Publish(Trigger trigger, const VerdictOutput& result) {
  const SnapshotPtr before = store_.Current();
  const SnapshotPtr next = result.verdict.snapshot;
  store_.Publish(next);
  start_timeout_.Stop();
  const Journal::News news = journal_.Passed(trigger, result, *before);
  options_.on_snapshot(next);
  announcer_.Passed(trigger, result, news);

  const bool was_shut = !own_keys_.hot_refresh();
  own_keys_.OnSnapshot(*next, cluster_.get());
  if (was_shut && own_keys_.hot_refresh()) {
    for (const auto& source : sources_) source->CatchUp();
  }
  const bool first = before->generation == 0;
  if (first || result.new_generation) {  // At the log level that it sets.
    announcer_.InForce(*next, result.changes, first);
  }
}

// Or the process keeps what it took to parse a large source, or to read the saved state.
void Engine::ReturnMemoryAfter(const VerdictOutput& result) {
  constexpr size_t kManyEntries = 5000;
  size_t parsed = 0;
  for (const SourceContent& content : result.contents) parsed += content.entries_parsed;
  if (parsed < kManyEntries && !keeper_.restored()) return;
  // In a later turn, when `result` and the snapshot before it have gone.
  trim_.Start(Duration::zero(),
              [this] { judge_.Submit([] { return malloc_trim(0); }, [](int) {}); });
}

void Engine::Save() {
  if (!keeper_.enabled() || !started()) return;
  const SnapshotPtr snapshot = store_.Current();
  SavedState state{.generation = snapshot->generation,
                   .values = AllValues(*snapshot),
                   .output_values = snapshot->output_values,
                   .boot_id = BootId(),
                   .last_good = sources_.LastGood(),
                   .rollouts = sources_.Rollouts(),
                   .addresses = addresses_,
                   .moved_at = moved_at_,
                   .pin = pin_,
                   .history = history()};
  for (const Hold& hold : snapshot->holds) state.held_since[hold.key] = hold.since;
  keeper_.Save(std::move(state), config_.rules, config_.persist_secrets);
}

// An operator who has been told that it is done may stop the process next, so this waits for the
// disk.
void Engine::Answer(const ReloadRequest& request, Errors errors) {
  if (request.done.empty()) return;
  ReloadOutcome outcome{store_.Current(), std::move(errors), journal_.warnings()};
  if (request.trigger == Trigger::kReload && pin_) {
    outcome.warnings.push_back(
        {"a rollback is in force, so the sources are ignored until `hotconf resume`"});
  }
  keeper_.AfterSaving([waiting = request.done, outcome](const Result<void>& saved) mutable {
    if (!saved.ok()) {
      outcome.warnings.push_back(
          {"the state is not saved, so a restart could undo this: " + saved.error().ToString()});
    }
    for (const Done& done : waiting) {
      if (done) done(outcome);
    }
  });
}

}  // namespace hotconf
