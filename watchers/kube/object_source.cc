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
#include "base/kube/json_view.h"
#include "base/kube/list_watch.h"
#include "base/loop/timer.h"
#include "watchers/source/settling.h"

namespace hotconf::kube {
namespace {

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

// The version alone will not do: a restored etcd gives out the same numbers a second time.
bool SameObject(const void* first, const void* second) {
  const auto& one = *static_cast<const SourceObject*>(first);
  const auto& other = *static_cast<const SourceObject*>(second);
  const auto same_entry = [](const RawEntry& a, const RawEntry& b) {
    return a.key == b.key && a.binary == b.binary && SameBytes(a.bytes, b.bytes);
  };
  return one.version == other.version && one.uid == other.uid &&
         one.annotations == other.annotations &&
         std::ranges::equal(one.entries, other.entries, same_entry);
}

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
        settling_(confirm_delay_),
        confirm_(client.loop()),
        list_watch_(client, ResourceOf(options, client.default_namespace()),
                    {.decode = [kind = options.kind](JsonView json) -> Decoded {
                       return std::make_shared<const SourceObject>(ToSourceObject(kind, json));
                     },
                     .same = SameObject,
                     .on_change = [this](bool /*objects_changed*/) { Update(); },
                     .on_object = std::bind_front(&ObjectSource::OnObject, this)}) {}

  const SourceState& state() const override { return state_; }
  void Refresh(std::function<void()> done) override {
    list_watch_.Refresh([this, then = std::move(done)] {
      if (gone_since_.empty()) return then();
      refreshes_.emplace(std::chrono::steady_clock::now(), then);
    });
  }

 private:
  void OnObject(const ObjectKey& /*key*/, const Decoded& before, const Decoded& after) {
    auto object = std::static_pointer_cast<const SourceObject>(after ? after : before);
    if (!after) {
      gone_since_.emplace(object->id, std::chrono::steady_clock::now());
      return;
    }
    gone_since_.erase(object->id);
    const auto place = std::ranges::lower_bound(state_.objects, object->id, {}, &SourceObject::id);
    if (place != state_.objects.end() && (*place)->id == object->id) {
      *place = std::move(object);
    } else {
      state_.objects.insert(place, std::move(object));
    }
  }

  void Update() {
    const SteadyTime oldest_doubt = DropRemoved();
    state_.loaded = list_watch_.state().synced;
    state_.missing = names_one_ && state_.loaded && state_.objects.empty();
    state_.settling = settling_.After(!gone_since_.empty());
    state_.fault = list_watch_.state().fault;
    state_.current_at = list_watch_.state().current_at;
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
  SteadyTime DropRemoved() {
    confirm_.Stop();
    if (gone_since_.empty()) return SteadyTime::max();
    const SteadyTime now = std::chrono::steady_clock::now();
    SteadyTime oldest = SteadyTime::max();
    std::erase_if(state_.objects, [&](const std::shared_ptr<const SourceObject>& object) {
      const auto gone = gone_since_.find(object->id);
      if (gone == gone_since_.end()) return false;
      if (now - gone->second < confirm_delay_) {
        oldest = std::min(oldest, gone->second);
        return false;
      }
      gone_since_.erase(gone);
      return true;
    });
    if (!gone_since_.empty()) confirm_.Start(oldest + confirm_delay_ - now, [this] { Update(); });
    return oldest;
  }

  const bool names_one_;
  const Duration confirm_delay_;
  const OnChange on_change_;
  SourceState state_;
  Settling settling_;
  std::map<ObjectId, SteadyTime>
      gone_since_;  // Of the removed objects that are still in the state.
  std::multimap<SteadyTime, std::function<void()>> refreshes_;  // By when their look ended.
  Timer confirm_;
  Lifetime lifetime_;
  ListWatch list_watch_;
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
