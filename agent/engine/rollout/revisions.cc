#include "agent/engine/rollout/revisions.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/core/hash.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/kube/json_view.h"
#include "watchers/kube/object_source.h"

namespace hotconf::rollout {
namespace {

constexpr const char* kSourceLabel = "hotconf/source";
constexpr const char* kMetadataOnly =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

std::string RevisionsPath(std::string_view ns) {
  return "/apis/apps/v1/namespaces/" + UrlEncode(ns) + "/controllerrevisions";
}

Error RevisionError(const Error& cause) {
  return {
      "cannot be kept, which takes `list`, `create` and `delete` on controllerrevisions, or "
      "`rollouts.revisions: 0`: " +
          cause.message,
      cause.code, "revisions"};
}

// The API server stores `data` as it was sent. Of a repeated member an admission policy sees the
// last, as ParseJson() does, while a JsonView would see the first.
Result<SourceObject> ConfigMapIn(const kube::JsonView& revision) {
  const Result<Json> data = ParseJson(revision["data"].ToJsonText());
  return data.ok() ? kube::DecodeSourceObject(kConfigMapKind, DumpJson(*data)) : data.error();
}

// The names in a list, oldest first.
std::vector<std::string> NamesIn(std::string_view body) {
  kube::JsonParser parser;
  const Result<kube::JsonView> list = parser.Parse(body);
  std::multimap<std::string_view, std::string_view> by_age;
  for (const kube::JsonView& item :
       list.ok() ? (*list)["items"].Items() : std::vector<kube::JsonView>()) {
    by_age.emplace(item["metadata"]["creationTimestamp"].Text(), item["metadata"]["name"].Text());
  }
  std::vector<std::string> names;
  for (const auto& [time, name] : by_age) names.emplace_back(name);
  return names;
}

}  // namespace

void Revisions::AddRights(const ObjectId& config_map, kube::Rights& rights) {
  rights.Add({"list", "create", "delete"}, RevisionsPath(rights.default_namespace()));
  rights.confinement().revised.insert({config_map.ns, config_map.name});
}

Revisions::Revisions(kube::Client& client, const std::string& lease, const SourceKey& source,
                     ObjectId config_map)
    : client_(client),
      path_(RevisionsPath(client.default_namespace())),
      label_(Sha256(lease + "\n" + source.name + "\n" + source.place).substr(0, 16)),
      config_map_(std::move(config_map)) {}

std::string Revisions::NameOf(const SourceObject& object) const {
  std::map<std::pair<bool, std::string_view>, std::string_view> entries;
  for (const RawEntry& entry : object.entries) entries[{entry.binary, entry.key}] = *entry.bytes;
  Digest digest;
  digest.Add(label_);
  for (const auto& [key, bytes] : entries) {
    digest.Add(key.first ? "binary" : "text").Add(key.second).Add(Sha256(bytes));
  }
  const std::string sum = digest.Finish();
  return "hotconf-" + sum.substr(sum.size() - 32);
}

void Revisions::Fetch(const std::string& name,
                      std::function<void(Fetched::Outcome, ObjectPtr)> done) {
  using enum Fetched::Outcome;
  fetching_ = client_.Send(
      {.path = ListPath(name)},
      [this, answer = std::move(done)](const Result<kube::ApiResponse>& response) {
        if (response.ok() && response->status == 403) return answer(kForbidden, nullptr);
        kube::JsonParser parser;
        const Result<kube::JsonView> list = parser.Parse(response.ok() ? response->body : "");
        if (kube::FailureOf(response) || !list.ok()) return answer(kUnreachable, nullptr);
        ObjectPtr newest;
        int64_t highest = -1;
        for (const kube::JsonView& item : (*list)["items"].Items()) {
          Result<SourceObject> object = ConfigMapIn(item);
          if (!object.ok() || object->id != config_map_ ||
              NameOf(*object) != item["metadata"]["name"].Text() ||
              item["revision"].Int() <= highest) {
            continue;
          }
          highest = item["revision"].Int();
          newest = std::make_shared<const SourceObject>(
              SourceObject{.id = config_map_, .entries = std::move(object->entries)});
        }
        answer(newest ? kFound : kMissing, newest);
      });
}

void Revisions::Keep(Upkeep upkeep, std::function<void(const std::optional<Error>&)> done) {
  const auto on_list = [this, work = std::move(upkeep),
                        finish = std::move(done)](const Result<kube::ApiResponse>& response) {
    if (const std::optional<Error> failure = kube::FailureOf(response))
      return finish(RevisionError(*failure));
    std::vector<std::string> names = NamesIn(response->body);
    std::vector<kube::ApiRequest> requests;
    if (work.content && std::ranges::count(names, NameOf(*work.content)) == 0) {
      requests.push_back({.method = "POST", .path = path_, .body = Encode(*work.content)});
    }
    size_t count = names.size() + requests.size();
    for (const std::string& name : names) {
      if (!work.prunes || count <= work.most || std::ranges::count(work.needed, name) > 0) continue;
      requests.push_back({.method = "DELETE", .path = path_ + "/" + UrlEncode(name)});
      --count;
    }
    std::ranges::reverse(requests);
    SendAll(std::move(requests), finish);
  };
  keeping_ =
      client_.Send({.path = ListPath(std::string(kAnyRevision)), .accept = kMetadataOnly}, on_list);
}

// From the back. Another agent may have been quicker.
void Revisions::SendAll(std::vector<kube::ApiRequest> requests,
                        std::function<void(const std::optional<Error>&)> done) {
  if (requests.empty()) return done(std::nullopt);
  kube::ApiRequest request = std::move(requests.back());
  requests.pop_back();
  keeping_ = client_.Send(std::move(request), [this, rest = std::move(requests),
                                               finish = std::move(done)](
                                                  const Result<kube::ApiResponse>& response) {
    const bool forestalled = response.ok() && (response->status == 404 || response->status == 409);
    if (const std::optional<Error> failure = kube::FailureOf(response); failure && !forestalled) {
      return finish(RevisionError(*failure));
    }
    SendAll(rest, finish);
  });
}

std::string Revisions::ListPath(const std::string& name) const {
  return path_ + "?labelSelector=" + UrlEncode(std::string(kSourceLabel) + "=" + label_) +
         (name == kAnyRevision ? "" : "&fieldSelector=" + UrlEncode("metadata.name=" + name));
}

std::string Revisions::Encode(const SourceObject& object) const {
  Json data = {{"apiVersion", "v1"},
               {"kind", "ConfigMap"},
               {"metadata", {{"namespace", config_map_.ns}, {"name", config_map_.name}}}};
  for (const RawEntry& entry : object.entries) {
    data[entry.binary ? "binaryData" : "data"][entry.key] =
        entry.binary ? Base64Encode(*entry.bytes) : *entry.bytes;
  }
  const auto now =
      std::chrono::duration_cast<std::chrono::milliseconds>(WallNow().time_since_epoch());
  return DumpJson({{"apiVersion", "apps/v1"},
                   {"kind", "ControllerRevision"},
                   {"metadata", {{"name", NameOf(object)}, {"labels", {{kSourceLabel, label_}}}}},
                   {"revision", now.count()},
                   {"data", data}});
}

}  // namespace hotconf::rollout
