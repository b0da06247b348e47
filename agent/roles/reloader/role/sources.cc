#include "agent/roles/reloader/role/sources.h"

#include <algorithm>
#include <set>
#include <utility>

#include "agent/roles/reloader/role/api.h"

namespace hotconf::reloader {
namespace {

// For how long a Secret that comes back under a new UID can be found to be the same.
constexpr Duration kDeletionMemory = std::chrono::hours(1);

ContentPtr AsContent(const kube::Decoded& object) {
  return std::static_pointer_cast<const Content>(object);
}

bool SameContent(const void* a, const void* b) {
  return static_cast<const Content*>(a)->SameAs(*static_cast<const Content*>(b));
}

template <typename Map>
void AddNamed(const Map& objects, const std::string& ns, SourceKind kind, const Rule& rule,
              std::set<SourceId>& sources) {
  for (auto at = objects.lower_bound({ns, ""}); at != objects.end() && at->first.ns == ns; ++at) {
    if (rule.Names(at->first.name)) sources.insert({kind, at->first.name});
  }
}

}  // namespace

Sources::Sources(kube::Client& client, Logger logger, const RoleOptions& options, Horizon horizon,
                 Handlers handlers)
    : client_(client),
      logger_(logger),
      options_(options),
      horizon_(std::move(horizon)),
      handlers_(std::move(handlers)) {
  for (const std::string& scope : options.reach.scopes()) {
    for (const SourceKind kind : options.reach.sources) Open(scope, kind);
  }
  if (options.reach.namespace_selector.empty()) return;
  namespaces_.list = std::make_unique<kube::ListWatch>(
      client,
      kube::Resource{.path = "/api/v1/namespaces",
                     .label_selector = options.reach.namespace_selector,
                     .metadata_only = true},
      kube::ListWatch::Handlers{
          .decode = [](kube::JsonView) -> kube::Decoded { return std::make_shared<bool>(); },
          .same = [](const void*, const void*) { return true; },
          .on_change = [this](bool) { OnState(namespaces_, "", "namespaces"); }});
}

void Sources::Open(const std::string& scope, SourceKind kind) {
  Watch& watch = watches_[{scope, kind}];
  watch.list = std::make_unique<kube::ListWatch>(
      client_,
      kube::Resource{.path = PathOf(kind, scope), .label_selector = options_.reach.source_selector},
      kube::ListWatch::Handlers{
          .decode = [kind,
                     names = options_.settings.names](kube::JsonView object) -> kube::Decoded {
            return std::make_shared<const Content>(DecodeContent(kind, object, names));
          },
          .same = SameContent,
          .on_change = [this, &watch, scope,
                        kind](bool) { OnState(watch, scope, ResourceOf(kind)); },
          .on_object =
              [this, scope, kind](const kube::ObjectKey& key, const kube::Decoded& before,
                                  const kube::Decoded& after) {
                OnObject(scope, kind, key, AsContent(before), AsContent(after));
              }});
}

void Sources::OnObject(const std::string& scope, SourceKind kind, const kube::ObjectKey& key,
                       const ContentPtr& before, const ContentPtr& after) {
  if ((after ? after : before)->is_state) return;
  Watch& watch = watches_.at({scope, kind});
  if (after) watch.newest = std::max(watch.newest, after->revision);
  const bool first_list = !watch.list->state().synced;
  if (first_list) {
    const auto reached = horizon_.find(PathOf(kind, scope));
    if (reached == horizon_.end() || after->revision <= reached->second) return;
  }
  History& history = watch.histories[key];
  if (history.versions.empty())
    history.versions.push_back({.content = before, .unseen = first_list});
  history.Add({.content = after, .serial = ++serial_, .noticed = WallNow()});
  if (!first_list) handlers_.on_change(key.ns, kind, before.get(), after.get());
}

void Sources::OnState(Watch& watch, const std::string& scope, std::string_view resource) {
  const kube::SyncState& state = watch.list->state();
  const bool was_sound = std::exchange(watch.sound, state.synced && !state.fault);
  const std::optional<Error> logged = std::exchange(watch.logged, state.fault);
  if (state.fault && !logged) {
    logger_.Warn("cannot watch; their changes wait until it can",
                 {{"resource", resource}, {"namespace", scope}, {"error", state.fault->message}});
  } else if (logged && !state.fault) {
    logger_.Info("watching again", {{"resource", resource}, {"namespace", scope}});
  }
  if (watch.sound ? !was_sound : !logged) handlers_.on_sight(scope);
}

bool Sources::ready() const {
  return (!namespaces_.list || namespaces_.list->state().synced) &&
         std::ranges::all_of(watches_, [](const auto& watch) {
           const kube::SyncState& state = watch.second.list->state();
           return state.synced || state.fault;
         });
}

bool Sources::faulty() const {
  return namespaces_.logged || std::ranges::any_of(watches_, [](const auto& one) {
           return one.second.logged.has_value();
         });
}

bool Sources::Selects(const std::string& ns) const {
  if (options_.reach.ignored_namespaces.contains(ns)) return false;
  return !namespaces_.list || namespaces_.list->objects().contains({"", ns});
}

const Sources::Watch* Sources::WatchOf(const std::string& ns, SourceKind kind) const {
  const auto found = watches_.find({options_.reach.ScopeOf(ns), kind});
  return found == watches_.end() ? nullptr : &found->second;
}

ContentPtr Sources::Find(const std::string& ns, const SourceId& source) const {
  const Watch* watch = WatchOf(ns, source.kind);
  if (watch == nullptr || !watch->sound) return nullptr;
  const auto found = watch->list->objects().find({ns, source.name});
  return found == watch->list->objects().end() ? nullptr : AsContent(found->second);
}

SourceFacts Sources::FactsOf(const std::string& ns, const SourceId& source) const {
  using Sight = SourceFacts::Sight;
  SourceFacts facts{.id = source, .history = {.versions = {{.content = Find(ns, source)}}}};
  const Watch* watch = WatchOf(ns, source.kind);
  if (watch == nullptr || !watch->sound) {
    facts.sight = watch == nullptr ? Sight::kIgnored : Sight::kLost;
  } else if (const auto found = watch->histories.find({ns, source.name});
             found != watch->histories.end()) {
    facts.history = found->second;
  }
  return facts;
}

std::vector<SourceFacts> Sources::For(const Workload& workload, const Record* record) const {
  const std::string& ns = workload.self.key.ns;
  std::set<SourceId> sources;
  for (const auto& [source, use] : workload.pods.uses) sources.insert(source);
  if (record != nullptr) {
    for (const auto& [source, baseline] : record->baselines) sources.insert(source);
  }
  for (const SourceKind kind : options_.reach.sources) {
    const Rule& rule = workload.policy.rule(kind);
    for (const std::string& name : rule.names) sources.insert({kind, name});
    const Watch* watch = WatchOf(ns, kind);
    if (rule.patterns.empty() || watch == nullptr) continue;
    AddNamed(watch->list->objects(), ns, kind, rule, sources);
    AddNamed(watch->histories, ns, kind, rule, sources);
  }
  std::vector<SourceFacts> facts;
  facts.reserve(sources.size());
  for (const SourceId& source : sources) facts.push_back(FactsOf(ns, source));
  return facts;
}

Horizon Sources::HorizonOf(const std::string& scope) const {
  Horizon horizon;
  for (const auto& [key, watch] : watches_) {
    if (key.first == scope && watch.sound) horizon[PathOf(key.second, scope)] = watch.newest;
  }
  return horizon;
}

void Sources::Trim(const std::string& scope, Serial serial) {
  const WallTime long_ago = WallNow() - kDeletionMemory;
  for (auto& [key, watch] : watches_) {
    if (!watch.sound || key.first != options_.reach.ScopeOf(scope)) continue;
    for (auto at = watch.histories.lower_bound({scope, ""});
         at != watch.histories.end() && Covers(scope, at->first.ns);) {
      History& history = at->second;
      history.Trim(serial);
      // A restart may still be waiting for the source to settle.
      const WallTime noticed = history.present().noticed;
      const bool spent =
          history.versions.size() == 1 &&
          noticed < (history.departed ? long_ago : WallNow() - options_.settings.settle);
      at = spent ? watch.histories.erase(at) : std::next(at);
    }
  }
}

}  // namespace hotconf::reloader
