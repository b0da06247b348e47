#include "agent/roles/debugger/role/access.h"

#include <fmt/core.h>

#include <utility>

#include "agent/roles/debugger/role/replies.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::debugger {
namespace {

std::string_view BearerToken(const http::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view header = request.Header("Authorization");
  if (!EqualsIgnoringCase(header.substr(0, kScheme.size()), kScheme)) return {};
  return Trim(header.substr(kScheme.size()));
}

http::Response Unauthenticated() {
  http::Response response = ErrorReply(401, "user information not found in request context");
  response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

// RBAC seldom gives a reason. For a placement the text is OCM's, which has the colon even then.
http::Response Forbidden(const Right& right, std::string_view reason) {
  const bool colon = !reason.empty() || right.resource == "placements";
  return ErrorReply(
      403, fmt::format("user does not have permission to {} {} in namespace {}{}{}", right.verb,
                       right.resource, right.ns, colon ? ": " : "", reason));
}

// A TokenReview's answer repeats the token, so no error may quote the body.
Result<Json> StatusOfReview(const Result<kube::ApiResponse>& answer) {
  if (const auto failure = kube::FailureOf(answer)) return *failure;
  const Result<Json> review = ParseJson(answer->body);
  if (!review.ok()) return review.error();
  return JsonAt(*review, {"status"});
}

std::string ReviewsPath(std::string_view group, std::string_view kind) {
  return fmt::format("/apis/{}/v1/{}s", group, ToLower(kind));
}

}  // namespace

void AccessReviewer::AddRights(kube::Rights& rights) {
  rights.Add({"create"}, ReviewsPath("authentication.k8s.io", "TokenReview"));
  rights.Add({"create"}, ReviewsPath("authorization.k8s.io", "SubjectAccessReview"));
}

void AccessReviewer::Review(const http::Request& request, Right right, const Done& done) {
  const std::string_view token = BearerToken(request);
  if (token.empty()) {
    done(Unauthenticated());
    return;
  }
  Json spec = {{"token", token}};
  if (!options_.audiences.empty()) spec["audiences"] = options_.audiences;
  Ask("authentication.k8s.io", "TokenReview", spec, done,
      [this, wanted = std::move(right), done](const Json& status) {
        if (JsonAt(status, {"authenticated"}) == true) {
          Authorize(JsonAt(status, {"user"}), wanted, done);
        } else {
          done(Unauthenticated());
        }
      });
}

void AccessReviewer::Authorize(const Json& user, Right right, const Done& done) {
  Json spec = {{"user", JsonText(user, {"username"})},
               {"resourceAttributes",
                {{"verb", right.verb},
                 {"group", right.group},
                 {"version", right.version},
                 {"resource", right.resource},
                 {"namespace", right.ns}}}};
  for (const char* key : {"groups", "extra"}) {
    if (user.contains(key)) spec[key] = user[key];
  }
  Ask("authorization.k8s.io", "SubjectAccessReview", spec, done,
      [wanted = std::move(right), done](const Json& status) {
        if (JsonAt(status, {"allowed"}) == true) {
          done(std::nullopt);
          return;
        }
        done(Forbidden(wanted, JsonText(status, {"reason"})));
      });
}

void AccessReviewer::Ask(std::string_view group, std::string_view kind, const Json& spec,
                         const Done& done, std::function<void(const Json&)> then) {
  const Json review = {{"apiVersion", fmt::format("{}/v1", group)}, {"kind", kind}, {"spec", spec}};
  auto on_answer = [this, done, next = std::move(then)](const Result<kube::ApiResponse>& answer) {
    const Result<Json> status = StatusOfReview(answer);
    if (status.ok()) {
      next(*status);
      return;
    }
    const std::string& cause = status.error().message;
    if (std::exchange(last_failure_, cause) != cause) {
      logger_.Warn("an access review failed, so its request was refused", {{"error", cause}});
    }
    done(ErrorReply(500, "failed to check permissions: " + cause));
  };
  client_
      .Send({.method = "POST",
             .path = ReviewsPath(group, kind),
             .body = DumpJson(review),
             .timeout = options_.api_timeout},
            lifetime_.Guard(std::move(on_answer)))
      .Detach();
}

}  // namespace hotconf::debugger
