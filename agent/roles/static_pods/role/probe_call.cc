#include "agent/roles/static_pods/role/probe_call.h"

#include <netdb.h>
#include <sys/socket.h>

#include <cerrno>
#include <string>
#include <utility>

namespace hotconf::staticpods {

ProbeCall::ProbeCall(Loop& loop, net::HttpClient& http, const Probe& probe, Duration timeout,
                     Done done)
    : done_(std::move(done)), deadline_(loop) {
  if (probe.kind == Probe::Kind::kHttp) {
    Get(http, probe, timeout);
  } else {
    deadline_.Start(Connect(loop, probe) ? timeout : Duration(), [this] { Finish({}); });
  }
}

void ProbeCall::Get(net::HttpClient& http, const Probe& probe, Duration timeout) {
  net::Request request{.url = probe.url,
                       .headers = probe.headers,
                       .timeout = timeout,
                       .tls = {.insecure = true}};  // As the kubelet does.
  request.direct = true;
  // A kept connection could lead to a process that no longer listens.
  request.headers.emplace_back("Connection", "close");
  request_ = http.Send(std::move(request), [this](const Result<net::Response>& answer) {
    Finish({.answered = answer.ok(), .status = answer.ok() ? answer->status : 0});
  });
}

bool ProbeCall::Connect(Loop& loop, const Probe& probe) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(probe.host.c_str(), std::to_string(probe.port).c_str(), &hints, &found) != 0) {
    return false;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
  socket_ = UniqueFd(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket_.valid()) return false;
  if (connect(socket_.get(), address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS) {
    return false;
  }
  Result<std::unique_ptr<FdWatch>> watch =
      FdWatch::Open(loop, socket_.get(), {.writable = true}, [this](FdWatch::Events) {
        int error = 0;
        socklen_t size = sizeof(error);
        const bool read = getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0;
        // A reset comes from a program that accepted the connection and closed it at once.
        Finish({.answered = read && (error == 0 || error == ECONNRESET || error == EPIPE)});
      });
  if (watch.ok()) watch_ = *std::move(watch);
  return watch_ != nullptr;
}

void ProbeCall::Finish(ProbeAnswer answer) {
  deadline_.Stop();
  watch_.reset();
  socket_ = UniqueFd();
  std::exchange(done_, nullptr)(answer);
}

}  // namespace hotconf::staticpods
