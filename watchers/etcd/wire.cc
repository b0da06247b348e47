#include "watchers/etcd/wire.h"

#include <optional>
#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"
#include "watchers/remote/server.h"

namespace hotconf::etcd {
namespace {

constexpr int kPageKeys = 2000;

constexpr remote::KnownRefusal kRefusals[] = {
    {"no leader", "this member has no leader"},
    {"leader changed", "the leader has changed"},
    {"timed out", "this member cannot reach its cluster"},
    {"compact", "the revision has been compacted"},
    {"authentication failed", "the user or password is wrong; check username and passwordFile"},
    {"user name is empty", "it wants a user; set username and passwordFile"},
    {"invalid auth token", "the login has expired"},
    {"permission denied", "permission denied; the user needs a role that may read the prefix"},
    {"CommonName of client",
     "with authentication on, etcd's gateway refuses a client certificate that has a common name"},
    {"404 page not found", "it has no /v3 gateway; etcd 3.4 or later is needed"},
};

// The least key of all, and as the end of a range, no end.
constexpr std::string_view kZero("\0", 1);

std::string RangeEnd(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (end.empty()) return std::string(kZero);
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return end;
}

Json RangeOf(std::string_view prefix, std::string_view from = "") {
  const std::string first = std::string(prefix).append(from);
  return {{"key", Base64Encode(first.empty() ? kZero : first)},
          {"range_end", Base64Encode(RangeEnd(prefix))}};
}

// Numbers are strings, since they have 64 bits.
uint64_t NumberAt(const Json& json, std::initializer_list<std::string_view> path) {
  return remote::ParseCount(JsonText(json, path)).value_or(0);
}

std::optional<Change> DecodeKey(const Json& pair, std::string_view prefix) {
  const std::optional<std::string> key = Base64Decode(JsonText(pair, {"key"}));
  std::optional<std::string> value = Base64Decode(JsonText(pair, {"value"}));
  const uint64_t revision = NumberAt(pair, {"mod_revision"});
  if (!key || !key->starts_with(prefix) || !value || revision == 0) return std::nullopt;
  return Change{key->substr(prefix.size()), MakeBytes(*std::move(value)), revision};
}

}  // namespace

std::string PageQuery(std::string_view prefix, std::string_view from, uint64_t revision) {
  Json query = RangeOf(prefix, from);
  query["limit"] = kPageKeys;
  query["revision"] = std::to_string(revision);
  return DumpJson(query);
}

std::string RevisionQuery(std::string_view prefix) {
  Json query = RangeOf(prefix);
  query.erase("range_end");
  query["count_only"] = true;
  return DumpJson(query);
}

std::string AuditQuery(std::string_view prefix, uint64_t revision) {
  Json query = RangeOf(prefix);
  query["min_mod_revision"] = std::to_string(revision + 1);
  query["keys_only"] = true;
  query["limit"] = 1;
  return DumpJson(query);
}

Result<Page> DecodePage(const net::Response& answer, std::string_view prefix) {
  if (answer.status != 200) return RefusalOf(answer);
  const Result<Json> json = ParseJson(answer.body);
  if (!json.ok()) return remote::ForeignAnswer("etcd");
  Page page{.cluster = JsonText(*json, {"header", "cluster_id"}),
            .revision = NumberAt(*json, {"header", "revision"}),
            .count = NumberAt(*json, {"count"}),
            .more = JsonAt(*json, {"more"}) == true};
  if (page.revision == 0) return remote::ForeignAnswer("etcd");
  for (const Json& pair : JsonAt(*json, {"kvs"})) {
    std::optional<Change> key = DecodeKey(pair, prefix);
    if (!key) return remote::ForeignAnswer("etcd");
    page.keys.push_back(*std::move(key));
  }
  return page;
}

std::string WatchQuery(std::string_view prefix, uint64_t after_revision) {
  Json create = RangeOf(prefix);
  create["start_revision"] = std::to_string(after_revision + 1);
  return DumpJson({{"create_request", create}});
}

Result<std::vector<Change>> DecodeWatchLine(std::string_view line, std::string_view prefix) {
  const Result<Json> json = ParseJson(line);
  if (!json.ok()) return remote::ForeignAnswer("etcd");
  const Json& result = JsonAt(*json, {"result"});
  if (json->contains("error") || JsonAt(result, {"canceled"}) == true) {
    const std::string_view why = remote::MeaningOf(line, kRefusals);
    return Error{"the server ended the watch" + (why.empty() ? "" : ": " + std::string(why)),
                 ErrorCode::kUnavailable};
  }
  if (!result.contains("header")) return remote::ForeignAnswer("etcd");
  std::vector<Change> changes;
  for (const Json& event : JsonAt(result, {"events"})) {
    std::optional<Change> change = DecodeKey(JsonAt(event, {"kv"}), prefix);
    if (!change) return remote::ForeignAnswer("etcd");
    if (JsonText(event, {"type"}) == "DELETE") change->value = nullptr;
    changes.push_back(*std::move(change));
  }
  return changes;
}

std::string LoginQuery(std::string_view username, std::string_view password) {
  return DumpJson({{"name", username}, {"password", password}});
}

Result<std::string> DecodeLogin(const net::Response& answer) {
  if (answer.status != 200) {
    if (answer.body.find("authentication is not enabled") != std::string::npos) return "";
    return RefusalOf(answer);
  }
  const Result<Json> json = ParseJson(answer.body);
  std::string token = json.ok() ? JsonText(*json, {"token"}) : "";
  if (token.empty()) return remote::ForeignAnswer("etcd");
  return token;
}

Error RefusalOf(const net::Response& answer) { return remote::Refusal(answer, kRefusals); }

}  // namespace hotconf::etcd
