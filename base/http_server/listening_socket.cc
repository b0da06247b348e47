#include "base/http_server/listening_socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <utility>
#include <vector>

#include "base/loop/predecessor.h"

namespace hotconf::http {
namespace {

UniqueFd NewSocket(int family) {
  return UniqueFd(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

void SetOption(const UniqueFd& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof(value));
}

ino_t InodeOf(const std::filesystem::path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

Error CannotListen(const Address& address, const std::string& why) {
  return {"cannot listen on " + address.ToString() + ": " + why, ErrorCode::kUnavailable};
}

Error CannotListen(const Address& address, int number) {
  if (number == EADDRINUSE) {
    return CannotListen(address,
                        "address already in use; stop what listens there, or choose another");
  }
  return Error::FromErrno("cannot listen on " + address.ToString(), number);
}

// 0, or else the system's error.
int Listen(const UniqueFd& socket, const sockaddr* name, socklen_t size) {
  return bind(socket.get(), name, size) == 0 && listen(socket.get(), SOMAXCONN) == 0 ? 0 : errno;
}

Result<UniqueFd> ListenOnPath(const Address& address) {
  const std::filesystem::path& path = address.socket;
  sockaddr_un name{.sun_family = AF_UNIX};
  if (path.native().size() >= sizeof(name.sun_path)) return CannotListen(address, ENAMETOOLONG);
  path.native().copy(name.sun_path, path.native().size());
  const auto* const generic = reinterpret_cast<const sockaddr*>(&name);

  if (path.has_parent_path()) {
    if (const Result<void> made = MakeFolder(path.parent_path(), S_IRWXU); !made.ok()) {
      return made.error();
    }
  }
  if (struct stat status{}; lstat(path.c_str(), &status) == 0 && !S_ISSOCK(status.st_mode)) {
    return CannotListen(address, "a file that is no socket is there");
  }
  UniqueFd socket = NewSocket(AF_UNIX);
  // The file takes the socket's mode, so there is no moment at which others can connect.
  if (!socket.valid() || fchmod(socket.get(), S_IRUSR | S_IWUSR) != 0) {
    return CannotListen(address, errno);
  }
  int failure = 0;
  TakeFromPredecessor([&] {
    const UniqueFd probe = NewSocket(AF_UNIX);
    if (connect(probe.get(), generic, sizeof(name)) != 0 && errno == ECONNREFUSED) {
      unlink(path.c_str());
    }
    failure = Listen(socket, generic, sizeof(name));
    return failure != EADDRINUSE;
  });
  if (failure != 0) return CannotListen(address, failure);
  return socket;
}

Result<UniqueFd> ListenOnPort(const Address& address) {
  const bool everywhere = address.host.empty();
  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(everywhere ? nullptr : address.host.c_str(),
                                     std::to_string(address.port).c_str(), &hints, &found);
      status != 0) {
    return CannotListen(address, gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::vector<const addrinfo*> choices;
  for (; found != nullptr; found = found->ai_next) choices.push_back(found);
  // IPv6's wildcard serves both families. For a name, IPv4 is what more clients can reach.
  std::stable_partition(choices.begin(), choices.end(), [everywhere](const addrinfo* choice) {
    return choice->ai_family == (everywhere ? AF_INET6 : AF_INET);
  });

  int failure = EADDRNOTAVAIL;
  for (const addrinfo* choice : choices) {
    UniqueFd socket = NewSocket(choice->ai_family);
    if (!socket.valid()) {
      failure = errno;
      continue;
    }
    SetOption(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    // Accepted sockets inherit these two. Keep-alive ends a long poll whose client has vanished.
    SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    SetOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    if (choice->ai_family == AF_INET6) SetOption(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    TakeFromPredecessor([&] {
      failure = Listen(socket, choice->ai_addr, choice->ai_addrlen);
      return failure != EADDRINUSE;
    });
    if (failure == 0) return socket;
    if (failure == EADDRINUSE) break;
  }
  return CannotListen(address, failure);
}

uint16_t BoundPort(const UniqueFd& socket) {
  sockaddr_in6 name{};  // Both families keep the port in the same place.
  socklen_t size = sizeof(name);
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&name), &size);
  return ntohs(name.sin6_port);
}

}  // namespace

Result<std::unique_ptr<ListeningSocket>> ListeningSocket::Open(const Address& address) {
  Result<UniqueFd> socket = address.is_unix() ? ListenOnPath(address) : ListenOnPort(address);
  if (!socket.ok()) return socket.error();
  return std::make_unique<ListeningSocket>(*std::move(socket), address);
}

ListeningSocket::ListeningSocket(UniqueFd socket, Address address)
    : socket_(std::move(socket)), address_(std::move(address)), inode_(InodeOf(address_.socket)) {
  if (!address_.is_unix()) address_.port = BoundPort(socket_);
}

ListeningSocket::~ListeningSocket() {
  if (address_.is_unix() && InodeOf(address_.socket) == inode_) unlink(address_.socket.c_str());
}

UniqueFd ListeningSocket::Accept() const {
  return UniqueFd(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

}  // namespace hotconf::http
