#include "watchers/consul/wire.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "base/core/json.h"
#include "base/core/text.h"
#include "watchers/remote/key_set.h"

namespace hotconf::consul {
namespace {

constexpr remote::KnownRefusal kRefusals[] = {
    {"ACL not found", "it does not know the token; check tokenFile"},
    {"ermission denied", "permission denied; the token in tokenFile needs the right to read this"},
    {"No cluster leader", "the cluster has no leader"},
    {"No known Consul servers", "this agent knows no server"},
    {"No path to datacenter", "it knows no such datacenter"},
    {"rate limit", "too many requests"},
};

struct Instance {
  std::string id;
  std::string node;
  std::string address;
  uint64_t port = 0;
  std::vector<std::string> tags;
  std::map<std::string, std::string> meta;
};

// 0 if there is none.
uint64_t NumberIn(const Json& object, std::string_view name) {
  const Json& number = JsonAt(object, {name});
  return number.is_number_unsigned() ? number.get<uint64_t>() : 0;
}

std::string InDatacenter(const Options& options) {
  return options.datacenter.empty() ? "" : "&dc=" + UrlEncode(options.datacenter);
}

Result<SourceObject> DecodeKeys(const Json& pairs, const std::string& prefix, uint64_t index,
                                const Limits& limits) {
  remote::KeySet keys;
  for (const Json& pair : pairs) {
    const std::string key = JsonText(pair, {"Key"});
    std::optional<std::string> value = Base64Decode(JsonText(pair, {"Value"}));
    if (key.empty() || !key.starts_with(prefix) || !pair.contains("Value") || !value) {
      return remote::ForeignAnswer("Consul");
    }
    keys.Put(std::string_view(key).substr(prefix.size()), MakeBytes(*std::move(value)),
             NumberIn(pair, "ModifyIndex"));
    if (const Result<void> fits = keys.CheckWithin(limits); !fits.ok()) return fits.error();
  }
  return keys.ToObject(std::to_string(index));
}

std::optional<Instance> DecodeInstance(const Json& item) {
  const Json& service = JsonAt(item, {"Service"});
  Instance instance{.id = JsonText(service, {"ID"}),
                    .node = JsonText(item, {"Node", "Node"}),
                    .address = JsonText(service, {"Address"}),
                    .port = NumberIn(service, "Port")};
  if (instance.id.empty() || instance.node.empty()) return std::nullopt;
  if (instance.address.empty()) instance.address = JsonText(item, {"Node", "Address"});
  for (const Json& tag : JsonAt(service, {"Tags"})) instance.tags.push_back(JsonText(tag, {}));
  for (const auto& member : JsonAt(service, {"Meta"}).items()) {
    instance.meta[member.key()] = JsonText(member.value(), {});
  }
  return instance;
}

// It has no version: the index moves whenever a check prints something new.
Result<SourceObject> DecodeService(const Json& items, const std::string& name) {
  std::vector<Instance> instances;
  for (const Json& item : items) {
    std::optional<Instance> instance = DecodeInstance(item);
    if (!instance) return remote::ForeignAnswer("Consul");
    instances.push_back(*std::move(instance));
  }
  std::ranges::sort(instances, {}, [](const Instance& i) { return std::tie(i.id, i.node); });
  Json list = Json::array();
  for (const Instance& instance : instances) {
    list.push_back({{"id", instance.id},
                    {"node", instance.node},
                    {"address", instance.address},
                    {"port", instance.port},
                    {"tags", instance.tags},
                    {"meta", instance.meta}});
  }
  const std::string folder = "services.";
  std::vector<size_t> dots;
  AddDots(name, folder.size(), dots);
  return SourceObject{.entries = {{.key = folder + name,
                                   .bytes = MakeBytes(DumpJson(list)),
                                   .truncatable = true,
                                   .form = Form(Form::Kind::kList, std::move(dots))}}};
}

}  // namespace

std::string ListingUrl(const Options& options, uint64_t index) {
  std::string url = options.address;
  if (options.service.empty()) {
    url += "/v1/kv/" + remote::EncodePath(options.prefix) + "?recurse=true";
  } else {
    url += "/v1/health/service/" + UrlEncode(options.service) + "?passing=true";
    if (!options.tag.empty()) url += "&tag=" + UrlEncode(options.tag);
  }
  if (index == 0) {
    url += "&consistent=true";
  } else {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(options.heartbeat);
    url += fmt::format("&index={}&wait={}ms", index, wait.count());
  }
  return url + InDatacenter(options);
}

Result<Listing> DecodeListing(const net::Response& answer, const Options& options,
                              const Limits& limits) {
  const std::optional<uint64_t> index = remote::ParseCount(answer.Header("X-Consul-Index"));
  const bool no_keys = answer.status == 404 && index && options.service.empty();
  if (answer.status != 200 && !no_keys) return remote::Refusal(answer, kRefusals);
  const Result<Json> items = ParseJson(no_keys ? "[]" : std::string_view(answer.body));
  if (!index || !items.ok() || !items->is_array()) return remote::ForeignAnswer("Consul");
  Result<SourceObject> object = options.service.empty()
                                    ? DecodeKeys(*items, options.prefix, *index, limits)
                                    : DecodeService(*items, options.service);
  if (!object.ok()) return object.error();
  return Listing{.index = std::max<uint64_t>(*index, 1),
                 .empty = items->empty(),
                 .filtered = answer.Header("X-Consul-Results-Filtered-By-ACLs") == "true",
                 .object = *std::move(object)};
}

std::string RightsUrl(const Options& options) {
  const std::string path =
      options.service.empty()
          ? "kv/" + (options.prefix.empty() ? "hotconf" : remote::EncodePath(options.prefix))
          : "config/service-defaults/" + UrlEncode(options.service);
  return options.address + "/v1/" + path + "?" + InDatacenter(options);
}

Result<void> DecodeRights(const net::Response& answer) {
  // Older servers say with a 500 that a service has no defaults.
  const bool absent =
      answer.status == 404 || answer.body.find("Config entry not found") != std::string::npos;
  if (answer.ok() || absent) return {};
  return remote::Refusal(answer, kRefusals);
}

}  // namespace hotconf::consul
