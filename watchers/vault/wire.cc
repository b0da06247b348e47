#include "watchers/vault/wire.h"

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include "watchers/remote/server.h"

namespace hotconf::vault {
namespace {

constexpr remote::KnownRefusal kRefusals[] = {
    {"is sealed", "Vault is sealed"},
    {"not initialized", "Vault is not initialized"},
    {"node not active", "Vault has no active node"},
    {"rate limit", "too many requests"},
    {"lease count", "the quota of leases is used up"},
    {"invalid token", "the token has expired, is revoked, or is wrong"},
    {"invalid role or secret", "the role ID or secret ID is wrong, used up or expired"},
    {"invalid secret", "the secret ID is wrong, used up or expired"},
    {"invalid role", "there is no such role"},
    {"unknown role", "there is no such role"},
    {"not authorized", "the role does not admit this service account"},
    {"preflight capability", "there is no such mount, or the token's policies allow nothing in it"},
    {"permission denied", "permission denied"},
    {"not allowed by this role", "the role does not allow a name in `data`"},
    {"common_name field is required", "`data` needs a common_name"},
    {"beyond the expiration of the CA", "the certificate would outlast its CA"},
    {"unsupported operation", "this path is read and not written, or the reverse; check `data`"},
};

const Node& At(const Node& node, std::initializer_list<std::string_view> path) {
  static const Node kAbsent;
  const Node* at = &node;
  for (const std::string_view name : path) {
    if ((at = at->Find(name)) == nullptr) return kAbsent;
  }
  return *at;
}

// No more than a time point can be moved by.
std::optional<Duration> SecondsIn(const Node& node) {
  constexpr uint64_t kLongest = 5'000'000'000;
  const std::optional<uint64_t> count = remote::ParseCount(node.text);
  if (!count) return std::nullopt;
  return std::chrono::seconds(std::min(*count, kLongest));
}

bool IsTrue(const Node& node) { return node.text == "true"; }

Error Foreign() { return remote::ForeignAnswer("Vault"); }

// Of a login or a secret, to which zero is no end.
Grant GrantIn(const Node& holder) {
  const std::optional<Duration> left = SecondsIn(At(holder, {"lease_duration"}));
  return {.left = left == Duration::zero() ? std::nullopt : left,
          .renewable = IsTrue(At(holder, {"renewable"}))};
}

SourceObject ObjectOf(const Node& fields, std::string_view left_out = "") {
  SourceObject object;
  for (const Node& field : fields.children) {
    if (field.name == left_out) continue;
    std::vector<size_t> dots;
    AddDots(field.name, 0, dots);
    object.entries.push_back({.key = field.name,
                              .bytes = MakeBytes(FlatText(field)),
                              .form = FormOf(field, std::move(dots))});
  }
  return object;
}

Result<Secret> DecodeCertificate(const Answer& answer, Secret secret) {
  const Node& data = At(answer.body, {"data"});
  const Duration end = SecondsIn(At(data, {"expiration"})).value();
  // The date is rounded down.
  const Duration left = end - answer.date.time_since_epoch() - std::chrono::seconds(1);
  if (left <= Duration::zero()) return Error{"the certificate that was issued has already ended"};
  secret.fetched.grant = {.left = left};
  secret.serial_number = At(data, {"serial_number"}).text;
  return secret;
}

}  // namespace

Result<Answer> DecodeAnswer(const net::Response& response, const Limits& limits) {
  Answer answer{.status = response.status, .date = response.Date().value_or(WallNow())};
  if (answer.status == 204) return answer;
  Result<std::vector<Node>> documents = ParseDocuments(response.body, limits, Syntax::kJson);
  const bool parsed = documents.ok() && documents->size() == 1;
  if (parsed) answer.body = std::move(documents->front());
  const bool genuine = answer.body.Find("request_id") != nullptr ||
                       (!answer.ok() && At(answer.body, {"errors"}).is_list());
  if (answer.ok()) {
    if (!documents.ok() && documents.error().code == ErrorCode::kLimit) return documents.error();
    if (!genuine) return Foreign();
    return answer;
  }
  answer.refusal = remote::Refusal(response, kRefusals);
  if (!genuine) return answer.refusal;
  answer.token_invalid = response.body.find("invalid token") != std::string::npos;
  return answer;
}

Result<LoggedIn> DecodeLogin(const Answer& answer) {
  const Node& auth = At(answer.body, {"auth"});
  const std::string& token = At(auth, {"client_token"}).text;
  if (token.empty()) return Foreign();
  const bool has_default =
      std::ranges::count(At(auth, {"policies"}).children, "default", &Node::text) > 0;
  return LoggedIn{{token, has_default}, GrantIn(auth)};
}

Result<Grant> DecodeTokenLookup(const Answer& answer) {
  const Node& data = At(answer.body, {"data"});
  const std::optional<Duration> left = SecondsIn(At(data, {"ttl"}));
  if (!left) return Foreign();
  if (left == Duration::zero() && At(data, {"expire_time"}).is_null()) return Grant();
  return Grant{left, SecondsIn(At(data, {"creation_ttl"})).value_or(*left),
               IsTrue(At(data, {"renewable"}))};
}

Result<Duration> DecodeRenewal(const Answer& answer) {
  const Node& auth = At(answer.body, {"auth"});
  const auto left = SecondsIn(At(auth.is_map() ? auth : answer.body, {"lease_duration"}));
  if (!left) return Foreign();
  return *left;
}

Result<Duration> DecodeLeaseLookup(const Answer& answer) {
  const Node& left = At(answer.body, {"data", "ttl"});
  if (!left.is_scalar()) return Foreign();
  return SecondsIn(left).value_or(Duration::zero());  // Negative, while its revocation fails.
}

Result<Mount> DecodeMount(const Answer& answer, std::string_view path) {
  const Node& data = At(answer.body, {"data"});
  const std::string& type = At(data, {"type"}).text;
  Mount mount{At(data, {"path"}).text};
  if (type.empty() || mount.path.empty()) return Foreign();
  // Where a path begins with a namespace, its mount is named from within that.
  const size_t start = ("/" + std::string(path) + "/").find("/" + mount.path);
  if (start == std::string::npos) return Foreign();
  mount.path.insert(0, path.substr(0, start));
  if (type == "kv" || type == "generic" || type == "cubbyhole") {
    const bool versioned = At(data, {"options", "version"}).text == "2";
    mount.engine = versioned ? Mount::Engine::kKv2 : Mount::Engine::kKv1;
  }
  return mount;
}

std::string ApiPath(const Mount& mount, std::string_view path) {
  if (mount.engine != Mount::Engine::kKv2) return std::string(path);
  return mount.path + "data/" + std::string(path.substr(std::min(mount.path.size(), path.size())));
}

Result<Secret> DecodeSecret(const Answer& answer, const Mount& mount, bool written) {
  if (answer.status == 404) return Secret();
  const Node& data = At(answer.body, {"data"});
  const Node& fields = mount.engine == Mount::Engine::kKv2 ? At(data, {"data"}) : data;
  if (!fields.is_map()) return Error{"the answer has no secret in it; check `path`"};
  Secret secret{.object = ObjectOf(fields)};
  if (mount.engine == Mount::Engine::kKv2) {
    secret.object->version = At(data, {"metadata", "version"}).text;
  }
  if (mount.engine != Mount::Engine::kOther) return secret;

  const std::string& lease_id = At(answer.body, {"lease_id"}).text;
  secret.fetched = {.issued = written || !lease_id.empty(), .lease_id = lease_id};
  secret.object->issued = secret.fetched.issued;
  if (!lease_id.empty()) secret.fetched.grant = GrantIn(answer.body);
  if (written && SecondsIn(At(data, {"expiration"}))) {
    return DecodeCertificate(answer, std::move(secret));
  }
  // A static role counts down to its next rotation, which would make each look a change.
  if (!secret.fetched.issued && data.Find("last_vault_rotation") != nullptr) {
    secret.object = ObjectOf(fields, "ttl");
    secret.fetched.grant.left = SecondsIn(At(data, {"ttl"}));
  }
  return secret;
}

}  // namespace hotconf::vault
