#include "watchers/kube/object_source.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/core/lifetime.h"
#include "base/core/text.h"
#include "base/kube/cache.h"
#include "base/kube/json_view.h"
#include "base/loop/timer.h"

namespace hotconf::kube {
namespace {

using SteadyTime = std::chrono::steady_clock::time_point;

// kubectl's copy of the whole object: as large as the data, and of a Secret, as secret.
constexpr std::string_view kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";

void AddEncodedEntries(JsonView entries, SourceObject& object) {
  for (const auto& [key, value] : entries.Members()) {
    if (std::optional<std::string> bytes = Base64Decode(value.Text())) {
      object.entries.push_back({std::string(key), MakeBytes(*std::move(bytes)), /*binary=*/true});
    } else {
      object.errors.push_back({.message = "is not base64; encode it, as `base64 -w0` does",
                               .source = object.id.ToString(),
                               .key = std::string(key)});
    }
  }
}

struct CachedObject {
  // The version alone will not do: a restored etcd gives out the same numbers a second time.
  bool operator==(const CachedObject& other) const {
    const auto same_entry = [](const RawEntry& a, const RawEntry& b) {
      return a.key == b.key && a.binary == b.binary && *a.bytes == *b.bytes;
    };
    return object.version == other.object.version && object.uid == other.object.uid &&
           object.annotations == other.object.annotations &&
           std::ranges::equal(object.entries, other.object.entries, same_entry);
  }

  SourceObject object;
};

// In a field selector these three characters have a meaning, unless a backslash comes first.
std::string NameSelector(std::string_view name) {
  std::string selector = "metadata.name=";
  for (const char c : name) {
    if (c == '\\' || c == ',' || c == '=') selector += '\\';
    selector += c;
  }
  return selector;
}

Resource ResourceOf(const ObjectSourceOptions& options, const std::string& default_namespace) {
  const std::string& ns = options.ns.empty() ? default_namespace : options.ns;
  return {.path = "/api/v1/" + (ns == "*" ? "" : "namespaces/" + UrlEncode(ns) + "/") +
                  (options.kind == kSecretKind ? "secrets" : "configmaps"),
          .label_selector = options.selector,
          .field_selector = options.name.empty() ? "" : NameSelector(options.name)};
}

class ObjectSource final : public Source {
 public:
  ObjectSource(Client& client, const ObjectSourceOptions& options, OnChange on_change)
      : names_one_(!options.name.empty() && options.ns != "*"),
        confirm_delay_(options.confirm_delay),
        on_change_(std::move(on_change)),
        confirm_(client.loop()),
        cache_(
            client, ResourceOf(options, client.default_namespace()),
            [kind = options.kind](JsonView json) {
              return CachedObject{ToSourceObject(kind, json)};
            },
            [this] { Update(); }) {}

  const SourceState& state() const override { return state_; }
  void Refresh(std::function<void()> done) override {
    cache_.Refresh([this, then = std::move(done)] {
      if (gone_since_.empty()) return then();
      refreshes_.emplace(std::chrono::steady_clock::now(), then);
    });
  }

 private:
  void Update() {
    const auto view = cache_.view();
    const SteadyTime now = std::chrono::steady_clock::now();
    const auto before = std::exchange(state_.objects, {});
    state_.objects.reserve(view->size());
    for (const auto& item : *view) state_.objects.emplace_back(item.object, &item.object->object);
    const SteadyTime oldest_doubt = KeepJustRemoved(before, *view, now);
    state_.loaded = view->synced();
    state_.missing = names_one_ && state_.loaded && state_.objects.empty();
    state_.fault = cache_.state().fault;
    state_.current_at = cache_.state().current_at;
    on_change_();

    // A refresh waits for the removals that it found, but not for later ones.
    std::vector<std::function<void()>> answered;
    while (!refreshes_.empty() && refreshes_.begin()->first < oldest_doubt) {
      answered.push_back(std::move(refreshes_.extract(refreshes_.begin()).mapped()));
    }
    const auto finish = [](const std::function<void()>& done) { done(); };
    std::ranges::for_each(answered, lifetime_.Guard(finish));  // One may destroy the source.
  }

  // `kubectl replace --force` deletes an object and makes it again, so one that has just gone stays
  // for a moment. Returns when the first of those went, or the end of time.
  SteadyTime KeepJustRemoved(const std::vector<std::shared_ptr<const SourceObject>>& before,
                             const View<CachedObject>& view, SteadyTime now) {
    const auto known = std::exchange(gone_since_, {});
    SteadyTime oldest = SteadyTime::max();
    auto next = view.begin();  // Both are in the order of their ids.
    const auto is_still_there = [&](const SourceObject& object) {
      for (; next != view.end(); ++next) {
        const SourceObject& current = next->object->object;
        if (&current != &object && current.id < object.id) continue;
        if (&current != &object && current.id != object.id) return false;
        ++next;
        return true;
      }
      return false;
    };
    for (const auto& object : before) {
      if (is_still_there(*object)) continue;
      const auto found = known.find(object->id);
      const SteadyTime since = found != known.end() ? found->second : now;
      if (now - since >= confirm_delay_) continue;
      gone_since_[object->id] = since;
      oldest = std::min(oldest, since);
      state_.objects.push_back(object);
    }
    confirm_.Stop();
    if (gone_since_.empty()) return oldest;
    std::ranges::sort(state_.objects, {}, &SourceObject::id);
    confirm_.Start(oldest + confirm_delay_ - now, [this] { Update(); });
    return oldest;
  }

  const bool names_one_;
  const Duration confirm_delay_;
  const OnChange on_change_;
  SourceState state_;
  std::map<ObjectId, SteadyTime>
      gone_since_;  // Of the removed objects that are still in the state.
  std::multimap<SteadyTime, std::function<void()>> refreshes_;  // By when their look ended.
  Timer confirm_;
  Lifetime lifetime_;
  Cache<CachedObject> cache_;
};

}  // namespace

void AddObjectSourceRights(const ObjectSourceOptions& options, Rights& rights) {
  rights.Watch(ResourceOf(options, rights.default_namespace()));
}

SourceObject ToSourceObject(ObjectKind kind, JsonView json) {
  const JsonView metadata = json["metadata"];
  SourceObject object{
      .id = {kind, std::string(metadata["namespace"].Text()), std::string(metadata["name"].Text())},
      .uid = std::string(metadata["uid"].Text()),
      .version = std::string(metadata["resourceVersion"].Text()),
      .created = ParseTime(metadata["creationTimestamp"].Text())};
  for (const auto& [key, value] : metadata["annotations"].Members()) {
    if (key != kLastApplied) object.annotations.emplace(key, value.Text());
  }
  if (kind == kSecretKind) {
    AddEncodedEntries(json["data"], object);
    return object;
  }
  const auto texts = json["data"].Members();
  object.entries.reserve(texts.size());
  for (const auto& [key, value] : texts) {
    object.entries.push_back({std::string(key), MakeBytes(std::string(value.Text()))});
  }
  AddEncodedEntries(json["binaryData"], object);
  return object;
}

std::unique_ptr<Source> OpenObjectSource(Client& client, const ObjectSourceOptions& options,
                                         Source::OnChange on_change) {
  return std::make_unique<ObjectSource>(client, options, std::move(on_change));
}

Result<SourceObject> DecodeSourceObject(ObjectKind kind, std::string_view json) {
  JsonParser parser;
  const Result<JsonView> root = parser.Parse(json);
  if (!root.ok()) return root.error();
  return ToSourceObject(kind, *root);
}

}  // namespace hotconf::kube
