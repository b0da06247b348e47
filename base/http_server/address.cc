#include "base/http_server/address.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/un.h>

#include <charconv>

#include "base/core/text.h"

namespace hotconf::http {
namespace {

constexpr std::string_view kUnixScheme = "unix:";

Result<Address> ParseSocketPath(std::string_view path, const std::filesystem::path& base) {
  if (path.empty()) return Error{"\"unix:\" needs the path of a socket after it"};
  Address address{.socket = (base / path).lexically_normal()};
  constexpr size_t kLongest = sizeof(sockaddr_un::sun_path) - 1;
  if (address.socket.native().size() > kLongest) {
    return Error{fmt::format("{} is longer than the {} bytes that a socket's path may have",
                             Quote(address.socket.native()), kLongest)};
  }
  return address;
}

}  // namespace

Result<Address> Address::Parse(std::string_view text, const std::filesystem::path& base) {
  text = Trim(text);
  if (EqualsIgnoringCase(text.substr(0, kUnixScheme.size()), kUnixScheme)) {
    return ParseSocketPath(text.substr(kUnixScheme.size()), base);
  }
  const Error malformed{Quote(text) +
                        " is not an address; write HOST:PORT, [IPv6]:PORT, :PORT or unix:PATH, "
                        "with a port from 0 to 65535"};
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return malformed;

  std::string_view name = text.substr(0, colon);
  const bool bracketed = name.starts_with('[') && name.ends_with(']');
  if (bracketed) name = name.substr(1, name.size() - 2);
  if (name.find_first_of(bracketed ? "[]/ " : "[]/ :") != std::string_view::npos) return malformed;

  Address address{.host = ToLower(name)};
  const char* const end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data() + colon + 1, end, address.port);
  if (read.ec != std::errc() || read.ptr != end) return malformed;
  return address;
}

bool Address::is_loopback() const {
  if (in_addr v4{}; inet_pton(AF_INET, host.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr v6{}; inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return host == "localhost";
}

std::string Address::ToString() const {
  if (is_unix()) return fmt::format("{}{}", kUnixScheme, socket.native());
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

}  // namespace hotconf::http
