#include "base/http_client/http_client.h"

#include <gmock/gmock.h>

#include <chrono>
#include <optional>
#include <string>

#include "tests/unit/support/files.h"
#include "tests/unit/support/scripted_server.h"
#include "tests/unit/support/wait.h"

namespace hotconf::net {
namespace {

using namespace std::chrono_literals;
using test::RunUntil;
using testing::HasSubstr;
using testing::Not;

class HttpClientTest : public testing::Test {
 protected:
  HttpClient::Done Keep() {
    answered.reset();
    return [this](Result<Response> answer) { answered = std::move(answer); };
  }
  void Send(Request request) { call = http.Send(std::move(request), Keep()); }
  Result<Response> Answer() {
    EXPECT_TRUE(RunUntil(loop, [this] { return answered.has_value(); }));
    return answered.value_or(Error{"no answer"});
  }

  Loop loop;
  test::ScriptedServer server{loop};
  HttpClient http{loop};
  std::optional<Result<Response>> answered;
  Call call;
};

TEST_F(HttpClientTest, SendsAnyMethodAndReturnsAnyStatusOverOneConnection) {
  for (const std::string method : {"GET", "POST", "PUT", "PATCH", "DELETE"}) {
    SCOPED_TRACE(method);
    const std::string body = method == "GET" ? "" : std::string("a\0b", 3);
    Send({.method = method,
          .url = server.url() + "/a/../b?c=d",
          .headers = {{"X-One", "1"}},
          .body = body,
          .basic_auth = BasicAuth{"ann", "p:w"}});
    const test::ScriptedRequest request = server.Next();
    EXPECT_EQ(request.method, method);
    EXPECT_EQ(request.target, "/a/../b?c=d");
    EXPECT_EQ(request.body, body);
    EXPECT_THAT(request.head, HasSubstr("X-One: 1\r\n"));
    EXPECT_THAT(request.head, HasSubstr("Authorization: Basic YW5uOnA6dw==\r\n"));
    request.Reply(418, "tea", "ETag: x\r\n");
    const Result<Response> answer = Answer();
    EXPECT_EQ(answer->status, 418);
    EXPECT_EQ(answer->body, "tea");
    EXPECT_EQ(answer->Header("etag"), "x");
  }
  EXPECT_EQ(server.connections(), 1);
}

TEST_F(HttpClientTest, RefusesWhatCouldBreakOutOfItsPlace) {
  const Request cases[] = {
      {.url = server.url(), .headers = {{"A", "canary\r\nB: c"}}},
      {.url = server.url(), .headers = {{"A", std::string("canary\0", 7)}}},
      {.url = server.url(), .headers = {{"A: b\r\nC", "canary"}}},
      {.method = "GET / HTTP/1.1\r\nA:", .url = server.url()},
      {.url = server.url() + "/?canary\r\nA: b"},
      {.url = "file:///no/such/canary"},
  };
  for (const Request& request : cases) {
    Send(request);
    EXPECT_FALSE(answered.has_value());
    const Result<Response> answer = Answer();
    ASSERT_FALSE(answer.ok());
    EXPECT_EQ(answer.error().code, ErrorCode::kInvalid);
    EXPECT_THAT(answer.error().ToString(), Not(HasSubstr("canary")));
  }
  EXPECT_EQ(server.connections(), 0);
}

TEST_F(HttpClientTest, BoundsTheBodyAndTheTime) {
  Send({.url = server.url(), .max_bytes = 4});
  server.Next().Reply(200, "1234");
  EXPECT_EQ(Answer()->body, "1234");
  Send({.url = server.url(), .max_bytes = 4});
  server.Next().Reply(200, "12345");
  EXPECT_EQ(Answer().error().code, ErrorCode::kLimit);
  Send({.url = server.url(), .timeout = 20ms});
  EXPECT_EQ(Answer().error().message, "timed out after 0.02s");
}

TEST_F(HttpClientTest, StreamsOnlyASuccessAndReportsACutAsAnError) {
  std::optional<std::string> streamed;
  const auto collect = [&](std::string_view bytes) { streamed = streamed.value_or("") += bytes; };
  call = http.Stream({.url = server.url()}, collect, Keep());
  server.Next().Reply(403, "no");
  EXPECT_EQ(Answer()->body, "no");
  EXPECT_FALSE(streamed.has_value());

  call = http.Stream({.url = server.url() + "/?canary", .max_bytes = 1}, collect, Keep());
  const test::ScriptedRequest request = server.Next();
  request.BeginStream();
  ASSERT_TRUE(RunUntil(loop, [&] { return streamed == ""; }));
  request.Chunk("abc");
  request.Drop();
  EXPECT_EQ(Answer().error().ToString(), "the connection was lost");
  EXPECT_EQ(streamed, "abc");
}

TEST_F(HttpClientTest, ACallbackMayCancelItsOwnRequest) {
  call = http.Stream(
      {.url = server.url()}, [this](std::string_view) { call.Cancel(); }, Keep());
  const test::ScriptedRequest request = server.Next();
  request.BeginStream();
  ASSERT_TRUE(RunUntil(loop, [&] { return request.client_left(); }));
  EXPECT_FALSE(answered.has_value());
}

TEST_F(HttpClientTest, ACallMayOutliveItsClient) {
  std::optional<HttpClient> brief(std::in_place, loop);
  call = brief->Send({.url = server.url()}, Keep());
  const test::ScriptedRequest request = server.Next();
  brief.reset();
  call.Cancel();
  ASSERT_TRUE(RunUntil(loop, [&] { return request.client_left(); }));
  EXPECT_FALSE(answered.has_value());
}

TEST_F(HttpClientTest, ARedirectToAnotherServerLosesTheToken) {
  test::ScriptedServer other(loop);
  Send({.url = server.url(),
        .headers = {{"Authorization", "Bearer canary"}},
        .follow_redirects = true});
  server.Next().Reply(302, "moved", "Location: " + other.url() + "/new\r\n");
  const test::ScriptedRequest request = other.Next();
  EXPECT_THAT(request.head, Not(HasSubstr("canary")));
  request.Reply(200, "here");
  EXPECT_EQ(Answer()->body, "here");
}

TEST_F(HttpClientTest, ReachesAUnixSocketAndSaysWhenNobodyListens) {
  const test::TempDir dir;
  const Request request{.url = "http://localhost/v1", .unix_socket = dir.path() / "s"};
  Send(request);
  EXPECT_THAT(Answer().error().message, HasSubstr("cannot connect"));
  test::ScriptedServer local(loop, request.unix_socket);
  Send(request);
  local.Next().Reply(200, "ok");
  EXPECT_EQ(Answer()->body, "ok");
}

}  // namespace
}  // namespace hotconf::net
