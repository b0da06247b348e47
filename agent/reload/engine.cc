// How requests and changes become trials, one at a time. engine_outcome.cc acts on the results.
#include "agent/reload/engine.h"

#include <algorithm>

namespace hotconf {

Engine::Engine(const Connections& connections, Log& log, EngineConfig config, Options options)
    : connections_(connections),
      log_(log),
      options_(std::move(options)),
      config_(std::move(config)),
      announcer_(log),
      start_deadline_(connections.loop),
      refresh_deadline_(connections.loop),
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
  RefreshThenEnqueue({.trigger = "reload", .read = true, .done = {std::move(done)}});
}

void Engine::Reconfigure(EngineConfig config, std::function<void()> adopted, Done done) {
  Feeds feeds = FeedsFor(config);
  RefreshThenEnqueue({.trigger = "reload",
                      .read = true,
                      .config = std::move(config),
                      .feeds = std::move(feeds),
                      .adopted = std::move(adopted),
                      .done = {std::move(done)}});
}

void Engine::UseCluster(kube::Client& client) {
  connections_.kube = &client;
  if (!options_.advisory) announcer_.WriteEventsTo(client);
  rate_ = {};
}

void Engine::Rollback(uint64_t generation, Done done) {
  Enqueue({.trigger = "rollback", .rollback = generation, .done = {std::move(done)}});
}

void Engine::Resume(Done done) {
  Enqueue({.trigger = "resume", .resume = true, .done = {std::move(done)}});
}

void Engine::Release(Done done) {
  Enqueue({.trigger = "release", .release = true, .done = {std::move(done)}});
}

void Engine::Blame(const LocalFailure& failure) {
  connections_.loop.Post(lifetime_.Guard([this, failure] {
    for (const auto& feed : feeds_) {
      const bool suspect =
          failure.sources.empty() || std::ranges::count(failure.sources, feed->spec().name()) > 0;
      if (feed->pacer() == nullptr || !suspect) continue;
      feed->pacer()->Blame(failure.last_good_generation, failure.generation, failure.reason);
    }
  }));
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
  history_ = saved_->history;
  pin_ = saved_->pin;
  for (const auto& feed : feeds_) {
    const auto layers = saved_->last_good.find(feed->spec().Identity());
    if (layers == saved_->last_good.end()) continue;
    const auto record = saved_->rollouts.find(layers->first);
    feed->Restore(layers->second, record != saved_->rollouts.end() ? &record->second : nullptr);
  }
}

Engine::Feeds Engine::FeedsFor(const EngineConfig& config) {
  const bool same_limits = config.rules->limits == config_.rules->limits;
  Feeds feeds;
  for (const SourceSpec& spec : config.sources) {
    const auto running = std::ranges::find(feeds_, spec, &Feed::spec);
    feeds.push_back(same_limits && running != feeds_.end() ? *running : OpenFeed(spec, config));
  }
  return feeds;
}

std::shared_ptr<Feed> Engine::OpenFeed(const SourceSpec& spec, const EngineConfig& config) {
  if (spec.per_node() && !fleet_ && connections_.kube != nullptr && !options_.advisory) {
    fleet_ = std::make_unique<rollout::FleetView>(*connections_.kube, config.fleet);
  }
  auto feed = std::make_shared<Feed>(spec, connections_, fleet_.get(), config.rules->limits,
                                     log_.Get("sources"),
                                     [this](Feed::Event event) { OnFeedEvent(event); });
  // A change of its timing must not let a source past a wave or a halt.
  for (const auto& earlier : feeds_) {
    const std::optional<std::vector<LayerPtr>>& layers = earlier->supply().last_good;
    if (!layers || earlier->spec().Identity() != spec.Identity()) continue;
    feed->Restore(*layers, earlier->pacer() != nullptr ? &earlier->pacer()->record() : nullptr);
  }
  return feed;
}

std::map<std::string, RolloutRecord> Engine::RolloutRecords() const {
  std::map<std::string, RolloutRecord> records;
  for (const auto& feed : feeds_) {
    if (feed->pacer() != nullptr) records[feed->spec().Identity()] = feed->pacer()->record();
  }
  return records;
}

void Engine::OnFeedEvent(Feed::Event event) {
  if (event == Feed::Event::kIgnored) {
    log_.Get(config_.rules->schema.logger)
        .Info("hot-refresh disabled, skipping scheduler configuration update");
  }
  // A trial that is under way saves when it ends.
  if (event == Feed::Event::kRollout && !on_trial_ && RolloutRecords() != saved_rollouts_) Save();
  dirty_ = dirty_ || event == Feed::Event::kTaken;
  Advance();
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
  const Feeds feeds = request.config ? request.feeds : feeds_;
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
  if (started()) return Begin({.trigger = "change"});

  Errors fatal;
  bool waiting = false;
  for (const auto& feed : feeds_) {
    const std::optional<Error> problem = feed->Problem();
    if (!feed->usable() && problem && problem->source == feed->spec().Describe() &&
        feed->spec().local() != nullptr)
      fatal.push_back(*problem);
    waiting = waiting || !feed->usable() || (patient_ && feed->looking());
  }
  if (!fatal.empty() && options_.on_fatal) options_.on_fatal(fatal);
  if (!waiting) Begin({.trigger = "start"});
}

Errors Engine::Obstacles(const Request& request) const {
  Errors obstacles;
  for (const auto& feed : request.config ? request.feeds : feeds_) {
    if (feed->usable()) continue;
    obstacles.push_back(feed->Problem().value_or(
        Error{"has not loaded yet", ErrorCode::kUnavailable, feed->spec().Describe()}));
  }
  return obstacles;
}

Result<std::optional<Pin>> Engine::PinFor(const Request& request) const {
  if (request.resume) return std::nullopt;
  if (!request.rollback) return pin_;
  const Result<std::vector<ValuePtr>> values =
      history_.ValuesAt(*request.rollback, *store_.Current());
  if (!values.ok()) return values.error();
  Layer layer;
  for (const ValuePtr& value : *values) {
    std::vector<EntryPtr> entries = DecidingEntries(*value);
    std::ranges::reverse(entries);  // In a layer, the later entry wins.
    for (const EntryPtr& entry : entries) {
      auto pinned = std::make_shared<Entry>(*entry);
      pinned->secret = pinned->secret || value->secret;  // The key may have become so since.
      layer.entries.push_back(std::move(pinned));
    }
  }
  return Pin{*request.rollback, WallNow(), std::make_shared<const Layer>(std::move(layer))};
}

void Engine::Begin(Request request) {
  const EngineConfig& config = request.config ? *request.config : config_;
  const Feeds& feeds = request.config ? request.feeds : feeds_;
  if (request.read) {
    for (const auto& feed : feeds) feed->Take();
  }
  if (const Errors obstacles = Obstacles(request); !obstacles.empty()) {
    if (request.config) RecordRejection(obstacles);
    return Answer(request, obstacles);
  }
  const Result<std::optional<Pin>> wanted_pin = PinFor(request);
  if (!wanted_pin.ok()) return Answer(request, {wanted_pin.error()});
  const std::optional<Pin>& pin = *wanted_pin;

  Trial trial{.rules = config.rules,
              .running = store_.Current(),
              .pinned = pin ? pin->layer : nullptr,
              .release = request.release || options_.advisory,
              .fall_back = saved_ || request.release,
              .saved = saved_,
              .holds_survive = config.manual_release,
              .hash_key = options_.state != nullptr ? options_.state->hash_key() : ""};
  for (const auto& feed : feeds) trial.supplies.push_back(feed->supply());
  if (!request.config) dirty_ = false;
  trials_.Submit([input = std::move(trial)]() mutable { return RunTrial(std::move(input)); },
                 [this, pin](const TrialResult& result) {
                   Conclude(on_trial_.value(), pin, result);
                   on_trial_.reset();
                   Advance();
                   NotifyStatus();
                 });
  on_trial_ = std::move(request);
}

}  // namespace hotconf
