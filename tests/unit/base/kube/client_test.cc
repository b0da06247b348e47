#include "base/kube/client.h"

#include <chrono>
#include <optional>
#include <string>

#include "api_fixture.h"
#include "base/core/files.h"
#include "tests/unit/support/files.h"

namespace hotconf::kube {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class ClientTest : public ApiFixture {
 protected:
  void Send(ApiRequest request = {.path = "/api"}) {
    answered.reset();
    call = client().Send(std::move(request),
                         [this](Result<ApiResponse> answer) { answered = std::move(answer); });
  }
  Result<ApiResponse> Answer() {
    EXPECT_TRUE(test::RunUntil(loop, [this] { return answered.has_value(); }));
    return answered.value_or(Error{"no answer"});
  }
  // The head of one request, which is answered with `status`.
  std::string Head(int status = 200) {
    Send();
    const test::ScriptedRequest request = server.Next();
    request.Reply(status);
    EXPECT_TRUE(Answer().ok());
    return request.head;
  }
  void UsePlugin(const std::string& script) {
    access.identity.token.clear();
    access.exec = ExecPlugin{.api_version = "v1",
                             .arguments = {"sh", "-c", script},
                             .environment = {{"RUNS", dir.path() / "runs"}}};
  }
  // Its tokens count its runs.
  void UseCountingPlugin(std::string_view expiry) {
    UsePlugin(
        fmt::format(R"sh(echo >>"$RUNS"; printf '{{"kind": "ExecCredential", "apiVersion": "v1",
        "status": {{"token": "t%d", "expirationTimestamp": "{}"}}}}' $(wc -l <"$RUNS"))sh",
                    expiry));
  }

  test::TempDir dir;
  std::optional<Result<ApiResponse>> answered;
  net::Call call;
};

TEST_F(ClientTest, ReadsTheTokenFileForEachRequest) {
  access.token_file = dir.Write("token", "old\n");
  EXPECT_THAT(Head(), HasSubstr("Authorization: Bearer old\r\n"));
  dir.Write("token", "new\n");
  EXPECT_THAT(Head(), HasSubstr("Authorization: Bearer new\r\n"));
}

TEST_F(ClientTest, KeepsAPluginsTokenUntilItIsRefused) {
  UseCountingPlugin("2200-01-01T00:00:00Z");
  EXPECT_THAT(Head(), HasSubstr("Bearer t1\r\n"));
  EXPECT_THAT(Head(401), HasSubstr("Bearer t1\r\n"));
  EXPECT_THAT(Head(), HasSubstr("Bearer t2\r\n"));
}

TEST_F(ClientTest, RunsThePluginAgainOnceItsTokenHasExpired) {
  UseCountingPlugin("2000-01-01T00:00:00Z");
  EXPECT_THAT(Head(), HasSubstr("Bearer t1\r\n"));
  EXPECT_THAT(Head(), HasSubstr("Bearer t2\r\n"));
}

TEST_F(ClientTest, AFailedPluginsComplaintIsShownAndItsOutputIsNot) {
  UsePlugin("echo canary; echo please log in >&2; exit 3");
  Send();
  const std::string message = Answer().error().message;
  EXPECT_THAT(message, HasSubstr("exited with status 3: please log in"));
  EXPECT_THAT(message + logged, testing::Not(HasSubstr("canary")));
}

TEST_F(ClientTest, PastTheBurstRequestsWaitTheirTurnWithinTheirTimeout) {
  client().SetRateLimit(0.0001, 2);
  Head();
  Head();
  Send({.path = "/api", .timeout = 20ms});
  EXPECT_THAT(Answer().error().message, HasSubstr("kubernetes.qps"));
  EXPECT_EQ(server.waiting(), 0);
  client().SetRateLimit(100, 1);
  Head();
}

TEST(RefusalError, QuotesOnlyAStatus) {
  const Error denied = RefusalError(
      {.status = 403, .body = test::ReadProjectFile("tests/vectors/wire/status-403.json")});
  EXPECT_THAT(denied.message, testing::ContainsRegex("cannot list resource.*RoleBinding"));
  EXPECT_EQ(denied.code, ErrorCode::kUnavailable);
  EXPECT_EQ(RefusalError({.status = 400, .body = R"({"message": "canary"})"}),
            (Error{"the API server answered 400", ErrorCode::kInvalid}));
}

}  // namespace
}  // namespace hotconf::kube
