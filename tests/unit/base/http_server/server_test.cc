#include "base/http_server/server.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <atomic>
#include <future>
#include <stdexcept>
#include <thread>

#include "server_fixture.h"
#include "tests/unit/support/files.h"

namespace hotconf::http {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST_F(ServerTest, AnswersPipelinedRequestsInOrder) {
  Start();
  RawClient client = Connect();
  client.Send(RawClient::Head("/", 1) + "a" + RawClient::Head("/later", 0) +
              RawClient::Head("/", 1, "Connection: close\r\n") + "c");
  EXPECT_EQ(client.Reply(), "200 a");
  const ExchangePtr later = TakeKept();
  later->Reply({.status = 202, .body = "b"});
  later->Reply({.body = "only the first counts"});
  EXPECT_EQ(client.Reply(), "202 b");
  EXPECT_EQ(client.Reply(), "200 c");
  EXPECT_EQ(client.Reply(), "closed");
}

TEST_F(ServerTest, ReadsALongBodyToItsEndAndNoFurther) {
  Start();
  RawClient client = Connect();
  std::string body;
  for (int i = 0; body.size() < 700'000; ++i) body += std::to_string(i) + ' ';
  client.Send(RawClient::Head("/", body.size()) + body + RawClient::Head("/", 1) + "b");
  EXPECT_TRUE(client.Reply() == "200 " + body);
  EXPECT_EQ(client.Reply(), "200 b");
}

TEST_F(ServerTest, FramesEachKindOfReply) {
  Start();
  RawClient client = Connect();
  client.Send("HEAD /later HTTP/1.1\r\nHost: h\r\n\r\n");
  TakeKept()->Reply({.body = "abc", .headers = {{"Location", "/a\r\nX: y"}}});
  EXPECT_EQ(client.Reply(/*with_body=*/false), "200 ");
  EXPECT_THAT(client.head(), HasSubstr("Location: /a  X: y\r\nContent-Length: 3\r\n"));

  client.Post("/later");
  TakeKept()->Reply({.status = 204, .body = "never sent"});
  EXPECT_EQ(client.Reply(), "204 ");

  const auto large = std::make_shared<const std::string>(3 * kMiB, 'x');
  client.Post("/later");
  TakeKept()->Reply({.body = "<", .slices = {"", *large, "|", *large, ">"}, .keep = large});
  EXPECT_TRUE(client.Reply() == "200 <" + *large + "|" + *large + ">");
}

TEST_F(ServerTest, AsksForABodyOnlyIfItWillTakeIt) {
  Start();
  RawClient client = Connect();
  EXPECT_EQ(client.Send(RawClient::Head("/", 2, "Expect: 100-continue\r\n")).Reply(), "100 ");
  EXPECT_EQ(client.Send("ab").Reply(), "200 ab");
  EXPECT_THAT(client.Send(RawClient::Head("/", 2 * kMiB, "Expect: 100-continue\r\n")).Reply(),
              StartsWith("413 the body is larger than the limit of 1048576 bytes"));
}

TEST_F(ServerTest, LetsAServiceScreenHeadsAndWordRefusals) {
  service.screen = [](const Request& head, size_t /*body_limit*/) {
    return head.path == "/" ? std::nullopt : std::optional(Response{.status = 404});
  };
  service.refuse = [](int status, std::string_view) { return Response{status, "", "no"}; };
  Start();
  RawClient client = Connect();
  EXPECT_EQ(client.Post("/unknown").Reply(), "404 ");
  EXPECT_EQ(client.Post("/", "still open").Reply(), "200 still open");
  // These clients send all before they read, and must still get the answer.
  const std::string oversized(16 * kMiB, 'x');
  EXPECT_EQ(client.Post("/unknown", oversized).Reply(), "404 ");
  EXPECT_EQ(Connect().Post("/", oversized).Reply(), "413 no");
}

TEST_F(ServerTest, AnswersForAHandlerThatDoesNot) {
  service.make_handler = []() -> Handler {
    return [](const ExchangePtr& exchange) {
      if (exchange->request().path == "/throw") throw std::runtime_error("a defect");
    };
  };
  Start();
  EXPECT_THAT(Connect().Post("/throw").Reply(), StartsWith("500 "));
  EXPECT_THAT(Connect().Post("/drop").Reply(), StartsWith("500 "));
}

TEST_F(ServerTest, HandlesASmallRequestWhileALargeOneIsBeingHandled) {
  std::promise<void> large_began;
  std::promise<void> small_done;
  service.make_handler = [&]() -> Handler {
    return [&, maker = std::this_thread::get_id()](const ExchangePtr& exchange) {
      EXPECT_EQ(maker, std::this_thread::get_id());
      if (exchange->request().body.size() > options.limits.large_body_bytes) {
        large_began.set_value();
        small_done.get_future().wait();
      }
      exchange->Reply({});
    };
  };
  Start();
  RawClient large = Connect();
  large.Post("/", std::string(kMiB, 'x'));
  large_began.get_future().wait();
  EXPECT_EQ(Connect().Post("/").Reply(), "200 ");
  small_done.set_value();
  EXPECT_EQ(large.Reply(), "200 ");
  server.reset();
}

TEST_F(ServerTest, DropsIdleHandlersWithWhatTheyHold) {
  std::atomic<int> alive = 0;
  service.make_handler = [&]() -> Handler {
    ++alive;
    const std::shared_ptr<void> held(nullptr, [&](void* /*nothing*/) { --alive; });
    return [held](const ExchangePtr& exchange) { exchange->Reply({}); };
  };
  Start();
  EXPECT_EQ(Connect().Post("/", std::string(kMiB, 'x')).Reply(), "200 ");
  EXPECT_EQ(Connect().Post("/").Reply(), "200 ");
  EXPECT_TRUE(test::RunUntil(loop, [&] { return alive == 0; }));
  EXPECT_EQ(Connect().Post("/").Reply(), "200 ");
  server.reset();
}

TEST_F(ServerTest, TellsOfAClientThatHasGone) {
  Start();
  RawClient half_closed = Connect();
  half_closed.Post("/later").EndWriting();
  const ExchangePtr exchange = TakeKept();
  EXPECT_TRUE(test::RunUntil(loop, [&] { return exchange->gone(); }));
  exchange->Reply({.body = "for what it is worth"});
  EXPECT_EQ(half_closed.Reply(), "200 for what it is worth");

  std::atomic<bool> told = false;
  ExchangePtr poll;
  {
    RawClient client = Connect();
    client.Post("/later");
    poll = TakeKept();
    poll->Hold([&] { told = true; });
  }
  EXPECT_TRUE(test::RunUntil(loop, [&] { return told.load(); }));
  server.reset();
  poll->Reply({});  // An exchange may outlive its server.
}

TEST_F(ServerTest, RunsOnALentLoop) {
  options.own_thread = false;
  service.make_handler = [test = std::this_thread::get_id()]() -> Handler {
    return [test](const ExchangePtr& exchange) {
      exchange->Reply({.body = test == std::this_thread::get_id() ? "here" : "elsewhere"});
    };
  };
  Start();
  auto reply = std::async(std::launch::async,
                          [this] { return Connect().Post("/", std::string(kMiB, 'x')).Reply(); });
  EXPECT_TRUE(test::RunUntil(
      loop, [&] { return reply.wait_for(Duration::zero()) == std::future_status::ready; }));
  EXPECT_EQ(reply.get(), "200 here");
}

TEST_F(ServerTest, StopsOnceTheRequestsInFlightAreAnswered) {
  options.limits.stop_timeout = std::chrono::hours(1);
  Start();
  RawClient idle = Connect();
  RawClient uploading = Connect();
  RawClient waiting = Connect();
  RawClient polling = Connect();
  EXPECT_EQ(uploading.Send(RawClient::Head("/", 2, "Expect: 100-continue\r\n")).Reply(), "100 ");
  waiting.Post("/later");
  const ExchangePtr slow = TakeKept();
  polling.Post("/later");
  const ExchangePtr poll = TakeKept();
  poll->Hold(nullptr);

  bool stopped = false;
  server->Stop([&] { stopped = true; });
  EXPECT_EQ(polling.Reply(), "503 the server is stopping\n");
  EXPECT_EQ(idle.Reply(), "closed");
  EXPECT_EQ(uploading.Send("ab").Reply(), "200 ab");
  EXPECT_THAT(uploading.head(), HasSubstr("Connection: close"));
  slow->Reply({});
  EXPECT_EQ(waiting.Reply(), "200 ");
  EXPECT_TRUE(test::RunUntil(loop, [&] { return stopped; }));
}

TEST_F(ServerTest, CountsRequestsUnderBoundedLabels) {
  Start();
  RawClient client = Connect();
  for (const char* path : {"/?q", "/tree/a", "/tree/b", "/a", "/later/b"})
    client.Post(path).Reply();
  client.Send("nonsense\r\n\r\n").Reply();
  EXPECT_EQ(Measured("hotconf_http_requests_total test / 200"), 1);
  EXPECT_EQ(Measured("hotconf_http_requests_total test /tree/ 200"), 2);
  EXPECT_EQ(Measured("hotconf_http_requests_total test other 200"), 2);
  EXPECT_EQ(Measured("hotconf_http_requests_total test other 400"), 1);
  EXPECT_EQ(Measured("hotconf_http_request_duration_seconds test other"), 3);
}

TEST_F(ServerTest, KeepsAUnixSocketPrivateAndReplacesOnlyAStaleOne) {
  const test::TempDir folder;
  const std::filesystem::path path = folder.path() / "run/s";
  options.listen = {.socket = path};
  Start();
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(path).permissions(), perms::owner_read | perms::owner_write);
  const auto second = Server::Start(loop, log, options, service);
  ASSERT_FALSE(second.ok());
  EXPECT_THAT(second.error().message, HasSubstr("already in use"));
  EXPECT_EQ(Connect().Post("/", "first").Reply(), "200 first");
  server.reset();
  EXPECT_FALSE(std::filesystem::exists(path));

  ASSERT_EQ(mknod(path.c_str(), S_IFSOCK | S_IRWXU, 0), 0);
  Start();
  EXPECT_EQ(Connect().Post("/", "again").Reply(), "200 again");

  options.listen = {.socket = folder.Write("precious", "text")};
  EXPECT_FALSE(Server::Start(loop, log, options, service).ok());
  EXPECT_TRUE(std::filesystem::is_regular_file(options.listen.socket));
}

TEST_F(ServerTest, RefusesAPortThatIsTaken) {
  Start();
  options.listen = server->address();
  const auto second = Server::Start(loop, log, options, service);
  ASSERT_FALSE(second.ok());
  EXPECT_THAT(second.error().ToString(),
              StartsWith("test: cannot listen on " + options.listen.ToString()));
}

}  // namespace
}  // namespace hotconf::http
