// Each test makes one deadline short and the others endless, so none depends on speed.
#include <gmock/gmock.h>

#include <chrono>
#include <string>

#include "server_fixture.h"

namespace hotconf::http {
namespace {

constexpr Duration kShortly = std::chrono::milliseconds(50);
constexpr Duration kNever = std::chrono::hours(1);

class ServerLimitsTest : public ServerTest {
 protected:
  ServerLimitsTest() {
    ServerLimits& limits = options.limits;
    limits.head_timeout = limits.body_timeout = limits.reply_timeout = kNever;
    limits.idle_timeout = limits.stop_timeout = kNever;
  }
};

TEST_F(ServerLimitsTest, ClosesAConnectionWithoutAWholeHead) {
  options.limits.head_timeout = kShortly;
  Start();
  EXPECT_EQ(Connect().Reply(), "closed");
  EXPECT_EQ(Connect().Send("GET / HTTP/1.1\r\n").Reply(), "closed");
}

TEST_F(ServerLimitsTest, RefusesABodyThatStalls) {
  options.limits.body_timeout = kShortly;
  Start();
  EXPECT_THAT(Connect().Send(RawClient::Head("/", 2) + "a").Reply(), testing::StartsWith("408 "));
}

TEST_F(ServerLimitsTest, ClosesAnIdleConnection) {
  options.limits.idle_timeout = kShortly;
  Start();
  RawClient client = Connect();
  EXPECT_EQ(client.Post("/").Reply(), "200 ");
  EXPECT_EQ(client.Reply(), "closed");
}

TEST_F(ServerLimitsTest, GivesUpOnASlowHandlerButNotOnALongPoll) {
  options.limits.reply_timeout = std::chrono::seconds(1);
  options.own_thread = false;  // So that the poll is held before any deadline is looked at.
  service.make_handler = [this]() -> Handler {
    return [this](const ExchangePtr& exchange) {
      if (exchange->request().query == "poll") exchange->Hold(nullptr);
      Echo(exchange);
    };
  };
  Start();
  RawClient polling = Connect();
  polling.Post("/later?poll");
  const ExchangePtr poll = TakeKept();
  RawClient waiting = Connect();
  waiting.Post("/later");
  const ExchangePtr slow = TakeKept();
  EXPECT_TRUE(Reaches("hotconf_http_requests_total test /later 503", 1));
  EXPECT_TRUE(slow->gone());
  EXPECT_FALSE(poll->gone());
  poll->Reply({});
  EXPECT_TRUE(Reaches("hotconf_http_requests_total test /later 200", 1));
  EXPECT_EQ(polling.Reply(), "200 ");
}

TEST_F(ServerLimitsTest, ClosesAConnectionThatDoesNotTakeItsReply) {
  options.limits.reply_timeout = kShortly;
  service.make_handler = []() -> Handler {
    return
        [](const ExchangePtr& exchange) { exchange->Reply({.body = std::string(32 * kMiB, 'x')}); };
  };
  Start();
  RawClient client = Connect();
  client.Post("/");
  EXPECT_TRUE(Reaches("hotconf_http_dropped_connections_total test reply_timeout", 1));
}

TEST_F(ServerLimitsTest, StopsInSpiteOfARequestThatNeverEnds) {
  options.limits.stop_timeout = kShortly;
  Start();
  RawClient client = Connect();
  client.Post("/later");
  const ExchangePtr never = TakeKept();
  server->Stop([this] { server.reset(); });
  EXPECT_TRUE(test::RunUntil(loop, [this] { return !server; }));
  EXPECT_EQ(client.Reply(), "closed");
}

TEST_F(ServerLimitsTest, MakesRoomByClosingTheQuietestConnection) {
  options.limits.connections = 3;
  Start();
  RawClient served = Connect();
  served.Post("/later");
  const ExchangePtr exchange = TakeKept();
  RawClient quietest = Connect();
  RawClient quiet = Connect();
  EXPECT_EQ(Connect().Post("/").Reply(), "200 ");
  EXPECT_EQ(quietest.Reply(), "closed");
  EXPECT_EQ(quiet.Post("/").Reply(), "200 ");
  exchange->Reply({});
  EXPECT_EQ(served.Reply(), "200 ");
}

TEST_F(ServerLimitsTest, RefusesTheLargestUploadWhenTooMuchIsBuffered) {
  options.limits.buffered_bytes = 2 * kMiB;
  Start();
  const std::string head = RawClient::Head("/", kMiB);
  RawClient largest = Connect();
  largest.Send(head + std::string(kMiB - 1, 'x'));
  ASSERT_TRUE(Reaches("hotconf_http_buffered_bytes test", kMiB));
  RawClient other = Connect();
  other.Send(head + std::string(7 * kMiB / 8, 'y'));
  EXPECT_THAT(largest.Reply(), testing::StartsWith("503 too many requests are being buffered"));
  EXPECT_TRUE(other.Send(std::string(kMiB / 8, 'y')).Reply() == "200 " + std::string(kMiB, 'y'));
  EXPECT_TRUE(
      test::RunUntil(loop, [&] { return Measured("hotconf_http_buffered_bytes test") == 0; }));
}

TEST_F(ServerLimitsTest, CountsWhatHandlersHoldButKeepsRoomForSmallRequests) {
  options.limits.buffered_bytes = 2 * kMiB;
  Start();
  RawClient first = Connect();
  first.Post("/later", std::string(kMiB, 'x'));
  const ExchangePtr held = TakeKept();
  EXPECT_THAT(Connect().Post("/", std::string(kMiB - kKiB, 'x')).Reply(),
              testing::StartsWith("503 "));
  EXPECT_EQ(Connect().Post("/", "small").Reply(), "200 small");
}

TEST_F(ServerLimitsTest, TakesNewLimitsWhileRunning) {
  Start();
  RawClient client = Connect();
  EXPECT_EQ(client.Post("/", "abc").Reply(), "200 abc");
  options.limits.body_bytes = 2;
  server->Reconfigure(options);
  EXPECT_TRUE(
      test::RunUntil(loop, [&] { return Connect().Post("/", "abc").Reply().starts_with("413"); }));
  EXPECT_EQ(client.Post("/", "ab").Reply(), "200 ab");
}

}  // namespace
}  // namespace hotconf::http
