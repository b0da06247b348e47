// A server on a real socket, and a client that sends exactly the bytes that it is given.
#pragma once

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/files.h"
#include "base/http_server/server.h"
#include "tests/unit/support/scrape.h"
#include "tests/unit/support/wait.h"

namespace hotconf::http {

// Blocks, under a deadline that only a fault reaches.
class RawClient {
 public:
  explicit RawClient(const Address& address)
      : socket_(socket(address.is_unix() ? AF_UNIX : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval patience{.tv_sec = 60};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    sockaddr_un path{.sun_family = AF_UNIX};
    address.socket.native().copy(path.sun_path, sizeof(path.sun_path) - 1);
    sockaddr_in port{AF_INET, htons(address.port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(address.is_unix() ? Connect(path) : Connect(port), 0);
  }

  RawClient& Send(std::string_view bytes) {
    EXPECT_EQ(send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
              static_cast<ssize_t>(bytes.size()));
    return *this;
  }
  RawClient& Post(const std::string& path, const std::string& body = "") {
    return Send(Head(path, body.size()) + body);
  }
  static std::string Head(const std::string& path, size_t length, const std::string& more = "") {
    return "POST " + path + " HTTP/1.1\r\nHost: h\r\nContent-Length: " + std::to_string(length) +
           "\r\n" + more + "\r\n";
  }
  void EndWriting() { shutdown(socket_.get(), SHUT_WR); }

  // "STATUS BODY", or "closed" if the connection ends first.
  std::string Reply(bool with_body = true) {
    while (pending_.find("\r\n\r\n") == std::string::npos) {
      if (!Fill()) return ended_;
    }
    head_ = Take(pending_.find("\r\n\r\n") + 4);
    constexpr std::string_view kLength = "Content-Length: ";
    const size_t at = with_body ? head_.find(kLength) : std::string::npos;
    const size_t length =
        at == std::string::npos ? 0 : std::stoul(head_.substr(at + kLength.size()));
    while (pending_.size() < length) {
      if (!Fill()) return ended_;
    }
    return head_.substr(9, 4) + Take(length);
  }
  // Of the last reply.
  const std::string& head() const { return head_; }

 private:
  template <typename Name>
  int Connect(const Name& name) {
    return connect(socket_.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name));
  }
  bool Fill() {
    std::array<char, 65536> buffer{};
    const ssize_t bytes = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (bytes > 0) pending_.append(buffer.data(), bytes);
    if (bytes < 0 && errno == EAGAIN) ended_ = "silent";
    return bytes > 0;
  }
  std::string Take(size_t bytes) {
    std::string taken = pending_.substr(0, bytes);
    pending_.erase(0, bytes);
    return taken;
  }

  UniqueFd socket_;
  std::string pending_;
  std::string head_;
  std::string ended_ = "closed";
};

// Serves "/later" by keeping the exchange, and any other path by echoing the body.
class ServerTest : public testing::Test {
 protected:
  void TearDown() override { server.reset(); }  // Before what its handlers use.

  void Start() {
    auto started = Server::Start(loop, log, options, service);
    ASSERT_TRUE(started.ok()) << started.error().ToString();
    server = *std::move(started);
  }
  RawClient Connect() const { return RawClient(server->address()); }

  void Echo(const ExchangePtr& exchange) {
    if (exchange->request().path != "/later") {
      return exchange->Reply({.slices = {exchange->request().body.text()}});
    }
    const std::lock_guard lock(mutex_);
    kept_.push_back(exchange);
  }

  // Waits for a request to "/later".
  ExchangePtr TakeKept() {
    ExchangePtr exchange;
    EXPECT_TRUE(test::RunUntil(loop, [&] {
      const std::lock_guard lock(mutex_);
      if (!exchange && !kept_.empty()) exchange = std::exchange(kept_, {}).front();
      return exchange != nullptr;
    }));
    return exchange;
  }

  // `series` is the name and then each label's value, with spaces between.
  double Measured(const std::string& series) const {
    test::Scrape scrape;
    server->Measure(scrape);
    return scrape.series[series];
  }
  [[nodiscard]] bool Reaches(const std::string& series, double value) {
    return test::RunUntil(loop, [&] { return Measured(series) >= value; });
  }

  Loop loop;
  Log log;
  ServerOptions options{.name = "test", .listen = {.host = "127.0.0.1"}};
  Service service{.routes = {"/", "/later", "/tree/"}, .make_handler = [this]() -> Handler {
                    return [this](const ExchangePtr& exchange) { Echo(exchange); };
                  }};
  std::unique_ptr<Server> server;

 private:
  std::mutex mutex_;
  std::vector<ExchangePtr> kept_;  // Guarded by mutex_.
};

}  // namespace hotconf::http
