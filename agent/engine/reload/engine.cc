#include "agent/engine/reload/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/text.h"
#include "config/own_keys.h"

namespace hotconf {

Engine::Engine(const Connections& connections, Log& log, EngineConfig config, Options options)
    : connections_(connections),
      log_(log),
      options_(std::move(options)),
      config_(std::move(config)),
      journal_(log, config_.rules, config_.history),
      start_deadline_(connections.loop),
      refresh_deadline_(connections.loop),
      slight_trial_(connections.loop),
      previews_(connections.loop),
      trials_(connections.loop) {
  if (connections.kube != nullptr) UseCluster(*connections.kube);
  feeds_ = FeedsFor(config_);
  if (options_.state != nullptr) Restore();
  start_deadline_.Start(config_.source_timeout, [this] {
    patient_ = false;
    Advance();
  });
  connections_.loop.Post(lifetime_.Guard([this] { Advance(); }));
}

Engine::~Engine() = default;

void Engine::Reload(Done done) {
  RefreshThenEnqueue({.trigger = Trigger::kReload, .done = {std::move(done)}});
}

void Engine::Reconfigure(EngineConfig config, std::function<void()> adopted, Done done) {
  FeedSet feeds = FeedsFor(config);
  RefreshThenEnqueue({.trigger = Trigger::kReload,
                      .config = std::move(config),
                      .feeds = std::move(feeds),
                      .adopted = std::move(adopted),
                      .done = {std::move(done)}});
}

void Engine::UseCluster(kube::Client& client) {
  connections_.kube = &client;
  if (!options_.advisory) journal_.announcer().WriteEventsTo(client);
  rate_ = {};
}

void Engine::RecordRejection(const Errors& errors) {
  journal_.Refused(errors, *store_.Current());
  Save();
  connections_.loop.Post(lifetime_.Guard([this] { NotifyStatus(); }));
}

void Engine::Rollback(uint64_t generation, Done done) {
  Enqueue({.trigger = Trigger::kRollback, .generation = generation, .done = {std::move(done)}});
}

void Engine::Resume(Done done) {
  Enqueue({.trigger = Trigger::kResume, .done = {std::move(done)}});
}

void Engine::Release(Done done) {
  Enqueue({.trigger = Trigger::kRelease, .done = {std::move(done)}});
}

void Engine::Blame(const LocalFailure& failure) {
  connections_.loop.Post(lifetime_.Guard([this, failure] { feeds_.Blame(failure); }));
}

void Engine::Preview(Proposal proposal, std::function<void(const hotconf::Preview&)> done) {
  const std::string ns = connections_.kube != nullptr ? connections_.kube->default_namespace() : "";
  std::vector<Supply> supplies;
  for (const auto& feed : feeds_) supplies.push_back(feed->Latest());
  const auto watches = [&](const Supply& supply) { return IsWatched(supply, proposal, ns); };
  if (std::ranges::none_of(supplies, watches)) {
    connections_.loop.Post(lifetime_.Guard([answer = std::move(done)] { answer({}); }));
    return;
  }
  previews_.Submit([rules = config_.rules, latest = std::move(supplies), running = store_.Current(),
                    edit = std::move(proposal),
                    ns] { return PreviewProposal(rules, latest, running.get(), edit, ns); },
                   std::move(done));
}

std::vector<SourceStatus> Engine::SourceStatuses() const {
  const SnapshotPtr running = store_.Current();
  std::vector<SourceStatus> statuses;
  for (const auto& feed : feeds_) statuses.push_back(feed->Status(*running, pin_.has_value()));
  return statuses;
}

Errors Engine::Problems() const {
  Errors problems = journal_.isolated();
  std::ranges::move(feeds_.Problems(patient_), std::back_inserter(problems));
  if (damaged_state_) problems.push_back(*damaged_state_);
  if (keeper_ && keeper_->fault()) problems.push_back(keeper_->fault().value());
  return problems;
}

std::vector<std::string> Engine::WaitingFor() const {
  if (started()) return {};
  std::vector<std::string> names = feeds_.Awaited(/*patient=*/true);
  if (names.empty()) names.emplace_back("a valid configuration");
  return names;
}

std::vector<std::string> Engine::Notes() const {
  std::vector<std::string> notes;
  const auto* own = store_.Current()->Get<OwnSettings>();
  if (own != nullptr && !own->hot_refresh) {
    notes.push_back(fmt::format(
        "{} is false: changes wait for SIGHUP, `hotconf reload` or a restart", kHotRefreshKey));
  }
  if (!read_afresh_.empty()) {
    notes.push_back(
        "without persistSecrets, these held or pinned secrets were read afresh at the "
        "restart: " +
        Join(read_afresh_, ", "));
  }
  return notes;
}

std::optional<uint64_t> Engine::saved_generation() const {
  return keeper_ ? std::optional(keeper_->saved_generation()) : std::nullopt;
}

rollout::FleetOptions Engine::FleetOptionsInForce() const {
  const std::shared_ptr<const rollout::FleetView> fleet = fleet_.lock();
  return fleet ? fleet->options() : config_.fleet;
}

void Engine::Restore() {
  const Logger logger = log_.Get("state");
  keeper_ = std::make_unique<StateKeeper>(connections_.loop, logger, *options_.state,
                                          [this] { NotifyStatus(); });
  Result<std::optional<SavedState>> loaded = options_.state->Load();
  if (!loaded.ok()) {
    damaged_state_ = loaded.error();
    logger.Error("starting without saved state", {{"error", loaded.error().ToString()}});
    return;
  }
  std::optional<SavedState>& state = *loaded;
  if (!state) return;
  saved_ = std::make_shared<const SavedState>(*std::move(state));
  journal_.Restore(saved_->history);
  journal_.Conceal(SecrecyOf(*config_.rules, config_.sources));
  pin_ = saved_->pin;
  feeds_.Restore(*saved_);
}

FeedSet Engine::FeedsFor(const EngineConfig& config) {
  const auto open = [&](const SourceSpec& spec) {
    std::shared_ptr<rollout::FleetView> fleet = spec.per_node() ? fleet_.lock() : nullptr;
    if (spec.per_node() && !fleet && connections_.kube != nullptr && !options_.advisory) {
      fleet_ = fleet = std::make_shared<rollout::FleetView>(*connections_.kube, config.fleet);
    }
    return std::make_shared<Feed>(spec, connections_, std::move(fleet), config.rules->limits,
                                  log_.Get("sources"),
                                  [this](Feed::Event event) { OnFeedEvent(event); });
  };
  return feeds_.Successor(config.sources, config.rules->limits == config_.rules->limits, open);
}

void Engine::OnFeedEvent(Feed::Event event) {
  if (event == Feed::Event::kIgnored) {
    log_.Get(config_.rules->schema.logger)
        .Info("hot-refresh disabled, skipping scheduler configuration update");
  }
  // A trial that is under way saves when it ends.
  if (event == Feed::Event::kRollout && !on_trial_ && feeds_.RolloutRecords() != saved_rollouts_) {
    Save();
  }
  dirty_ = dirty_ || event == Feed::Event::kTaken;
  if (requests_.empty()) Advance();  // Refusing a request destroys its feeds, and one is calling.
  NotifyStatus();
}

void Engine::RefreshThenEnqueue(Request request) {
  if (refreshing_) {  // The newer request stands for both.
    request.done.insert(request.done.end(), refreshing_->done.begin(), refreshing_->done.end());
    if (!request.config) {
      refreshing_->done = std::move(request.done);
      request = *std::move(refreshing_);
    }
  }
  const FeedSet feeds = request.config ? request.feeds : feeds_;
  request.unanswered.clear();
  for (const auto& feed : feeds) request.unanswered.push_back(feed->spec().name());
  refreshing_ = std::move(request);
  refresh_round_.Reset();
  const auto finish = [this] {
    refresh_round_.Reset();
    refresh_deadline_.Stop();
    Enqueue(std::exchange(refreshing_, std::nullopt).value());
  };
  refresh_deadline_.Start(config_.source_timeout, finish);
  for (const auto& feed : feeds) {
    feed->Refresh(refresh_round_.Guard([this, name = feed->spec().name(), finish] {
      std::erase(refreshing_.value().unanswered, name);
      if (refreshing_.value().unanswered.empty()) finish();
    }));
  }
}

void Engine::Enqueue(Request request) {
  requests_.push_back(std::move(request));
  connections_.loop.Post(lifetime_.Guard([this] { Advance(); }));
}

void Engine::Advance() {
  while (!on_trial_ && !requests_.empty()) {
    Request request = std::move(requests_.front());
    requests_.pop_front();
    Begin(std::move(request));
  }
  if (on_trial_ || !dirty_) return;
  if (started()) return Begin({.trigger = Trigger::kChange});
  const Errors fatal = feeds_.LocalObstacles();
  if (!fatal.empty() && options_.on_fatal) options_.on_fatal(fatal);
  if (feeds_.Awaited(patient_).empty()) Begin({.trigger = Trigger::kStart});
}

void Engine::Begin(Request request) {
  const EngineConfig& config = request.config ? *request.config : config_;
  const FeedSet& feeds = request.config ? request.feeds : feeds_;
  if (request.trigger == Trigger::kReload) {
    for (const auto& feed : feeds) feed->Take();
  }
  Errors obstacles = feeds.Obstacles();
  if (obstacles.empty() && request.config) obstacles = feeds_.WavesSkippedBy(feeds);
  if (!obstacles.empty()) {
    if (request.config) RecordRejection(obstacles);
    dirty_ = dirty_ || request.trigger == Trigger::kReload;  // As in Conclude().
    return Answer(request, obstacles);
  }
  const Result<std::optional<Pin>> wanted_pin = PinFor(request);
  if (!wanted_pin.ok()) return Answer(request, {wanted_pin.error()});
  std::optional<Pin> pin = *wanted_pin;
  if (pin) pin->layer = WithSecretsMarked(pin->layer, SecrecyOf(*config.rules, config.sources));

  const bool release = request.trigger == Trigger::kRelease;
  Trial trial{.rules = config.rules,
              .supplies = feeds.Supplies(),
              .running = store_.Current(),
              .pinned = pin ? pin->layer : nullptr,
              .release = release || options_.advisory,
              .fall_back = saved_ || release,
              .saved = saved_,
              .holds_survive = config.manual_release,
              .hash_key = options_.state != nullptr ? options_.state->hash_key() : ""};
  if (!request.config) dirty_ = false;
  const bool slight = IsSlight(trial);
  auto run = [input = std::move(trial)]() mutable { return RunTrial(std::move(input)); };
  auto conclude = [this, pin](const TrialResult& result) {
    Conclude(on_trial_.value(), pin, result);
    on_trial_.reset();
    Advance();
    NotifyStatus();
  };
  if (slight) {
    // Not at once: a feed may be calling, and the conclusion may destroy it.
    slight_trial_.Start(Duration::zero(),
                        [job = std::move(run), conclude]() mutable { conclude(job()); });
  } else {
    trials_.Submit(std::move(run), std::move(conclude));
  }
  on_trial_ = std::move(request);
}

void Engine::Conclude(Request& request, const std::optional<Pin>& pin, const TrialResult& result) {
  const bool accepted = result.verdict.ok();
  const bool reload = request.trigger == Trigger::kReload;
  if (accepted && request.config) {
    config_ = *request.config;
    feeds_ = request.feeds;
    journal_.Reconfigure(config_.rules, config_.history);
    journal_.Conceal(SecrecyOf(*config_.rules, config_.sources));
    request.adopted();
  }
  if (accepted || !request.config) {
    feeds_.Remember(result.supplies, result.errors.empty() && !pin
                                         ? std::optional(result.verdict.snapshot->generation)
                                         : std::nullopt);
  } else {
    dirty_ = true;  // What the feeds took for it must still be judged by the rules that stay.
  }
  if (reload) damaged_state_.reset();
  if (accepted) {
    pin_ = pin;
    Publish(request.trigger, result);
  }
  if (!result.errors.empty()) journal_.Failed(request.trigger, result, *store_.Current());
  Save();

  Errors errors = accepted && request.trigger == Trigger::kRelease ? Errors() : result.errors;
  if (reload && accepted) {
    std::ranges::copy(journal_.isolated(), std::back_inserter(errors));
    std::ranges::move(feeds_.Unreadable(), std::back_inserter(errors));
    for (const std::string& source : request.unanswered) {
      errors.push_back({"did not answer in time, so what it gave before stays in force",
                        ErrorCode::kUnavailable, source});
    }
  }
  Answer(request, std::move(errors));
  if (!started() && options_.on_fatal) options_.on_fatal(result.errors);
}

void Engine::Publish(Trigger trigger, const TrialResult& result) {
  const SnapshotPtr before = store_.Current();
  const SnapshotPtr next = result.verdict.snapshot;
  store_.Publish(next);
  if (options_.on_snapshot) options_.on_snapshot(next);

  const bool first = before->generation == 0;
  journal_.Passed(trigger, result, *before);
  if (!options_.advisory) Obey(*next);
  if (first || result.new_generation) {  // At the log level that it sets.
    journal_.announcer().InForce(*next, first ? next->values.size() : result.changes.size());
  }
  if (first) read_afresh_ = result.read_afresh;
  if (trigger == Trigger::kResume || trigger == Trigger::kRelease) read_afresh_.clear();
  saved_.reset();
  start_deadline_.Stop();
}

// An operator who has been told that it is done may stop the process next.
void Engine::Answer(const Request& request, Errors errors) {
  if (request.done.empty()) return;
  Errors remarks = warnings();
  if (request.trigger == Trigger::kReload && pin_) {
    remarks.push_back(
        {"a rollback is in force, so the sources are ignored until `hotconf resume`"});
  }
  auto answer =
      [this, waiting = request.done,
       outcome = ReloadOutcome{store_.Current(), std::move(errors), std::move(remarks)}]() mutable {
        if (keeper_ && keeper_->fault()) {
          outcome.warnings.push_back({"the state is not saved, so a restart could undo this: " +
                                      keeper_->fault().value().ToString()});
        }
        for (const Done& done : waiting) {
          if (done) done(outcome);
        }
      };
  if (keeper_) return keeper_->AfterSaving(answer);
  answer();
}

Result<std::optional<Pin>> Engine::PinFor(const Request& request) const {
  if (request.trigger == Trigger::kResume) return std::nullopt;
  if (request.trigger != Trigger::kRollback) return pin_;
  const Result<std::vector<ValuePtr>> values =
      history().ValuesAt(request.generation, *store_.Current());
  if (!values.ok()) return values.error();
  return Pin{request.generation, WallNow(), PinnedLayer(*values)};
}

void Engine::Obey(const Snapshot& snapshot) {
  const OwnSettings& own = *snapshot.Get<OwnSettings>();
  log_.SetLevels(own.log_levels);
  for (const auto& feed : feeds_) feed->Pause(!own.hot_refresh);
  if (connections_.kube != nullptr && rate_ != std::pair(own.qps, own.burst)) {
    const int64_t qps = own.qps.value_or(kube::kDefaultRate);
    connections_.kube->SetRateLimit(static_cast<double>(qps), own.burst.value_or(qps));
  }
  rate_ = {own.qps, own.burst};
}

void Engine::Save() {
  if (!keeper_ || !started()) return;
  const SnapshotPtr snapshot = store_.Current();
  saved_rollouts_ = feeds_.RolloutRecords();
  SavedState state{.generation = snapshot->generation,
                   .values = snapshot->values,
                   .last_good = feeds_.LastGood(),
                   .rollouts = saved_rollouts_,
                   .pin = pin_,
                   .history = history()};
  for (const Hold& hold : snapshot->holds) state.held_since[hold.key] = hold.since;
  keeper_->Save({std::move(state), config_.rules, config_.persist_secrets});
}

void Engine::NotifyStatus() const {
  if (options_.on_status) options_.on_status();
}

}  // namespace hotconf
