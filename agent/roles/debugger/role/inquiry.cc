#include "agent/roles/debugger/role/inquiry.h"

#include <fmt/core.h>

#include <utility>

#include "agent/roles/debugger/role/replies.h"
#include "agent/roles/scheduling/policies.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::debugger {
namespace {

struct Target {
  Topic topic;
  std::string_view rest;  // Of the path, after the route.
};

std::optional<Target> TargetOf(std::string_view path) {
  for (const auto& [topic, route] :
       {std::pair(Topic::kPlacement, kPlacementsRoute), std::pair(Topic::kPod, kPodsRoute)}) {
    if (path.starts_with(route)) return Target{topic, path.substr(route.size())};
    if (path == route.substr(0, route.size() - 1)) return Target{topic, ""};
  }
  return std::nullopt;
}

// The first mistake is enough, and keeps the reply small.
Error Unreadable(std::string_view what, const Error& cause) {
  return {fmt::format("failed to unmarshal {} JSON: {}", what,
                      Error{.message = cause.message, .key = cause.key}.ToString())};
}

Result<Node> ParseObject(std::string_view what, std::string_view text) {
  const Result<Json> json = ParseJson(WithoutBom(text));
  if (!json.ok()) return Unreadable(what, json.error());
  return NodeFromJson(*json);
}

void RequireNamespace(const Reader& object) {
  const Reader ns = object["metadata"]["namespace"];
  if (ns.Text().empty()) ns.Fail("is required");
}

Result<Inquiry> ReadStoredName(const Target& target) {
  const std::vector<std::string_view> parts = Split(target.rest, '/');
  if (parts.size() > 2) return Error{"unexpected key format: " + Quote(target.rest)};
  if (parts.size() < 2 || parts[0].empty() || parts[1].empty()) {
    return Error{"invalid debug path: namespace and name required"};
  }
  return Inquiry{target.topic, std::string(parts[0]), std::string(parts[1])};
}

Result<Inquiry> ReadPostedPlacement(std::string_view body) {
  const Result<placement::Placement> placement = ParsePlacement(body);
  if (!placement.ok()) return placement.error();
  return Inquiry{Topic::kPlacement, placement->ns, placement->name, *placement};
}

// The body is a Pod, or {"pod": a Pod, "extender.yaml": text}.
Result<Inquiry> ReadPostedPod(std::string_view text) {
  const Result<Node> document = ParseObject("pod", text);
  if (!document.ok()) return document.error();
  Errors errors;
  const Reader body(*document, errors);
  const Reader proposal = body[scheduling::kPoliciesKey];
  const bool wrapped = body["pod"].present() || proposal.present();
  if (wrapped) body.Only({"pod", scheduling::kPoliciesKey});
  const Reader manifest = wrapped ? body.Required("pod") : body;
  RequireNamespace(manifest);

  const scheduling::Pod pod = scheduling::Pod::Read(manifest);
  Inquiry inquiry{.topic = Topic::kPod, .ns = pod.ns, .name = pod.name, .pod = pod};
  if (proposal.present()) inquiry.proposed_policies = proposal.Text();
  if (!errors.empty()) return Unreadable("pod", errors.front());
  return inquiry;
}

}  // namespace

Right Inquiry::right() const {
  const std::string_view verb = placement || pod ? "create" : "get";
  if (topic == Topic::kPod) return {verb, "", "v1", "pods", ns};
  constexpr placement::Kind kKind = placement::Placement::kKind;
  return {verb, placement::kGroup, kKind.version, kKind.plural, ns};
}

std::optional<http::Response> Screen(const http::Request& head, size_t body_limit) {
  if (!TargetOf(head.path)) {
    return ErrorReply(
        404, fmt::format("no such route; there are {} and {}", kPlacementsRoute, kPodsRoute));
  }
  if (head.method != "GET" && head.method != "POST") {
    http::Response response = ErrorReply(405, fmt::format("method {} not allowed", head.method));
    response.headers.emplace_back("Allow", "GET, POST");
    return response;
  }
  if (head.content_length > body_limit) {
    return ErrorReply(400,
                      fmt::format("request body too large: {} bytes exceeds maximum of {} bytes",
                                  head.content_length.value_or(0), body_limit));
  }
  return std::nullopt;
}

Result<Inquiry> ReadInquiry(const http::Request& request) {
  const std::optional<Target> target = TargetOf(request.path);
  if (!target) return Error{"no such route"};
  if (request.method == "GET") return ReadStoredName(*target);
  return target->topic == Topic::kPod ? ReadPostedPod(request.body.text())
                                      : ReadPostedPlacement(request.body.text());
}

http::Response RefuseFraming(int status, std::string_view reason, size_t body_limit) {
  if (status == 413) {
    return ErrorReply(
        400, fmt::format("request body too large: exceeds maximum of {} bytes", body_limit));
  }
  if ((status == 400 || status == 408) && reason.find("body") != std::string_view::npos) {
    return ErrorReply(400, fmt::format("failed to read request body: {}", reason));
  }
  return ErrorReply(status, reason);
}

Result<placement::Placement> ParsePlacement(std::string_view json) {
  const Result<Node> document = ParseObject("placement", json);
  if (!document.ok()) return document.error();
  Errors errors = placement::CheckShape(*document).errors;
  const Reader object(*document, errors);
  RequireNamespace(object);
  placement::Placement read = placement::Placement::Read(object);
  if (!errors.empty()) return Unreadable("placement", errors.front());
  return read;
}

}  // namespace hotconf::debugger
