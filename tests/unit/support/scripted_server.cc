#include "tests/unit/support/scripted_server.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <utility>

#include "base/core/text.h"
#include "tests/unit/support/wait.h"

namespace hotconf::test {

class ScriptedConnection : public std::enable_shared_from_this<ScriptedConnection> {
 public:
  ScriptedConnection(Loop& loop, UniqueFd fd, std::deque<ScriptedRequest>& requests)
      : fd_(std::move(fd)),
        requests_(requests),
        watch_(*FdWatch::Open(loop, fd_.get(), {.readable = true}, [this](FdWatch::Events ready) {
          if (ready.writable) Flush();
          if (ready.readable && !closed()) Receive();
        })) {}

  bool closed() const { return watch_ == nullptr; }

  void Send(std::string_view bytes, bool then_close = false) {
    output_ += bytes;
    closing_ = then_close;
    if (!closed()) Flush();
  }

 private:
  void Flush() {
    const ssize_t sent = send(fd_.get(), output_.data(), output_.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) return Close();
    if (sent > 0) output_.erase(0, sent);
    watch_->Want({.readable = true, .writable = !output_.empty()});
    if (closing_ && output_.empty()) Close();
  }

  void Receive() {
    std::array<char, 16 * kKiB> buffer{};
    const ssize_t size = recv(fd_.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) return Close();
    input_.append(buffer.data(), size);
    const size_t blank = input_.find("\r\n\r\n");
    if (blank == std::string::npos) return;
    const std::string head = input_.substr(0, blank + 2);
    const std::string_view length_header = "Content-Length: ";
    const size_t at = head.find(length_header);
    const size_t length =
        at == std::string::npos ? 0 : std::stoul(head.substr(at + length_header.size()));
    if (input_.size() < blank + 4 + length) return;
    const std::vector<std::string_view> words = Split(head, ' ');
    requests_.push_back({std::string(words.at(0)), std::string(words.at(1)), head,
                         input_.substr(blank + 4), shared_from_this()});
    input_.clear();
  }

  void Close() {
    watch_.reset();
    fd_ = UniqueFd();
  }

  UniqueFd fd_;
  std::deque<ScriptedRequest>& requests_;
  std::string input_;
  std::string output_;
  bool closing_ = false;
  std::unique_ptr<FdWatch> watch_;
};

void ScriptedRequest::Reply(int status, std::string_view text, std::string_view headers) const {
  connection->Send(fmt::format("HTTP/1.1 {} X\r\n{}Content-Length: {}\r\n\r\n{}", status, headers,
                               text.size(), text));
}

void ScriptedRequest::BeginStream() const {
  connection->Send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
}

void ScriptedRequest::Chunk(std::string_view bytes) const {
  connection->Send(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes));
}

void ScriptedRequest::EndStream() const { Chunk(""); }

void ScriptedRequest::Drop() const { connection->Send("", /*then_close=*/true); }

bool ScriptedRequest::client_left() const { return connection->closed(); }

ScriptedServer::ScriptedServer(Loop& loop, const std::filesystem::path& unix_socket)
    : loop_(loop),
      listener_(socket(unix_socket.empty() ? AF_INET : AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in inet{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  sockaddr_un local{.sun_family = AF_UNIX};
  unix_socket.string().copy(local.sun_path, sizeof(local.sun_path) - 1);
  auto* address = unix_socket.empty() ? reinterpret_cast<sockaddr*>(&inet)
                                      : reinterpret_cast<sockaddr*>(&local);
  socklen_t size = unix_socket.empty() ? sizeof(inet) : sizeof(local);
  if (bind(listener_.get(), address, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), address, &size) != 0) {
    throw std::runtime_error("cannot listen");
  }
  if (unix_socket.empty()) url_ = fmt::format("http://127.0.0.1:{}", ntohs(inet.sin_port));
  watch_ = *FdWatch::Open(loop, listener_.get(), {.readable = true}, [this](FdWatch::Events) {
    UniqueFd fd(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!fd.valid()) return;
    const int on = 1;
    setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    connections_.push_back(std::make_shared<ScriptedConnection>(loop_, std::move(fd), requests_));
  });
}

ScriptedRequest ScriptedServer::Next() {
  if (!RunUntil(loop_, [this] { return !requests_.empty(); })) {
    throw std::runtime_error("no request came");
  }
  ScriptedRequest request = std::move(requests_.front());
  requests_.pop_front();
  return request;
}

}  // namespace hotconf::test
