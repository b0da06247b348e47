#include "agent/roles/debugger/role/hub_cache.h"

#include <fmt/core.h>

#include <utility>

#include "agent/roles/debugger/placement/placement.h"
#include "agent/roles/debugger/role/manifests.h"
#include "base/kube/cache.h"

namespace hotconf::debugger {

using placement::kGroup;

// A Placement is read when it is asked for, so that its mistakes reach whoever asks.
struct StoredPlacement {
  static constexpr placement::Kind kKind = placement::Placement::kKind;
  static StoredPlacement Read(const Reader& object) {
    return {placement::Placement::Read(object).echo};
  }

  std::string json;

  bool operator==(const StoredPlacement&) const = default;
};

// The API server has held the object against its schema. A field that is wrong all the same counts
// as absent, for one tenant's object must not stop the explanations of all the others.
template <typename T>
T DecodeHubObject(kube::JsonView object) {
  const Result<Node> document = ParseDocument(object.ToJsonText(), ManifestLimits());
  Errors ignored;
  return document.ok() ? T::Read(Reader(*document, ignored)) : T{};
}

template <typename T>
class KindWatch {
 public:
  static kube::Resource Watched() {
    return {.path = fmt::format("/apis/{}/{}/{}", kGroup, T::kKind.version, T::kKind.plural),
            .optional = true};
  }

  KindWatch(kube::Client& client, const std::function<void()>& changed)
      : cache_(client, Watched(), DecodeHubObject<T>, changed) {}

  void AddTo(HubCache::State& state) const {
    const kube::SyncState& sync = cache_.state();
    if (sync.absent) {
      state.missing.push_back(fmt::format("{}.{}/{}", T::kKind.plural, kGroup, T::kKind.version));
    } else if (!sync.synced) {
      state.waiting_for.push_back(fmt::format("the {} cache", T::kKind.name));
    }
    if (sync.fault) state.faults.push_back(sync.fault->In(T::kKind.plural));
  }

  placement::Hub::List<T> List() const {
    const auto objects = view();
    placement::Hub::List<T> list;
    list.reserve(objects->size());
    for (const auto& item : *objects) list.push_back(item.object);
    return list;
  }

  std::shared_ptr<const kube::View<T>> view() const { return cache_.view(); }

 private:
  kube::Cache<T> cache_;
};

struct HubCache::Watches {
  Watches(kube::Client& client, const std::function<void()>& changed)
      : clusters(client, changed),
        sets(client, changed),
        bindings(client, changed),
        placements(client, changed),
        decisions(client, changed),
        scores(client, changed) {}

  KindWatch<placement::Cluster> clusters;
  KindWatch<placement::ClusterSet> sets;
  KindWatch<placement::Binding> bindings;
  KindWatch<StoredPlacement> placements;
  KindWatch<placement::Decision> decisions;
  KindWatch<placement::AddOnScore> scores;
};

void HubCache::AddRights(kube::Rights& rights) {
  rights.Watch(decltype(Watches::clusters)::Watched());
  rights.Watch(decltype(Watches::sets)::Watched());
  rights.Watch(decltype(Watches::bindings)::Watched());
  rights.Watch(decltype(Watches::placements)::Watched());
  rights.Watch(decltype(Watches::decisions)::Watched());
  rights.Watch(decltype(Watches::scores)::Watched());
}

HubCache::HubCache(kube::Client& client, std::function<void()> changed)
    : client_(client),
      changed_(std::move(changed)),
      before_watches_{.waiting_for = {fmt::format("the discovery of {}", kGroup)}},
      backoff_(client.options().retry_delay, client.options().max_retry_delay),
      timer_(client.loop()) {
  Discover();
}

HubCache::~HubCache() = default;

HubCache::State HubCache::state() const {
  if (!watches_) return before_watches_;
  State state;
  watches_->clusters.AddTo(state);
  watches_->sets.AddTo(state);
  watches_->bindings.AddTo(state);
  watches_->placements.AddTo(state);
  watches_->decisions.AddTo(state);
  watches_->scores.AddTo(state);
  return state;
}

placement::Hub HubCache::Current() const {
  return {.clusters = watches_->clusters.List(),
          .sets = watches_->sets.List(),
          .bindings = watches_->bindings.List(),
          .decisions = watches_->decisions.List(),
          .scores = watches_->scores.List()};
}

std::optional<std::string> HubCache::FindPlacement(std::string_view ns,
                                                   std::string_view name) const {
  const auto placements = watches_->placements.view();
  const StoredPlacement* stored = placements->Find(ns, name);
  return stored != nullptr ? std::optional(stored->json) : std::nullopt;
}

void HubCache::Discover() {
  call_ = client_.Send({.path = fmt::format("/apis/{}", kGroup)},
                       [this](const Result<kube::ApiResponse>& answer) { OnDiscovery(answer); });
}

void HubCache::OnDiscovery(const Result<kube::ApiResponse>& answer) {
  if (const auto failure = kube::FailureOf(answer); !failure) {
    watches_ = std::make_unique<Watches>(client_, changed_);
  } else if (answer.ok() && answer->status == 404) {
    before_watches_ = {.missing = {std::string(kGroup)}};
  } else {
    before_watches_.faults = {failure->In(kGroup)};
  }
  if (!watches_) timer_.Start(backoff_.Next(), [this] { Discover(); });
  changed_();
}

}  // namespace hotconf::debugger
