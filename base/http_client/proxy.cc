#include "base/http_client/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/core/host.h"
#include "base/core/text.h"
#include "base/http_client/url.h"

namespace hotconf::net {
namespace {

// IPv4 is held in its mapped form, ::ffff:A.B.C.D.
using IpAddress = std::array<uint8_t, 16>;
constexpr size_t kIpv6Bits = 128;
constexpr size_t kIpv4Bits = 32;

std::optional<IpAddress> ParseIp(std::string_view text) {
  const bool ipv6 = text.find(':') != std::string_view::npos;
  const std::string whole = (ipv6 ? "" : "::ffff:") + std::string(text);
  IpAddress address{};
  const bool dotted = ipv6 || text.find('.') != std::string_view::npos;
  if (!dotted || inet_pton(AF_INET6, whole.c_str(), address.data()) != 1) return std::nullopt;
  return address;
}

bool IsIpv4(const IpAddress& address) {
  constexpr std::array<uint8_t, 12> kMapped = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::equal(kMapped.begin(), kMapped.end(), address.begin());
}

// `range` is like 10.0.0.0/8.
bool IsInRange(const IpAddress& address, std::string_view range) {
  const std::string_view first = range.substr(0, range.find('/'));
  const std::string_view length = range.substr(first.size() + 1);
  const std::optional<IpAddress> network = ParseIp(first);
  const size_t most = first.find(':') != std::string_view::npos ? kIpv6Bits : kIpv4Bits;
  size_t bits = 0;
  const auto [end, failure] = std::from_chars(length.begin(), length.end(), bits);
  if (!network || failure != std::errc() || end != length.end() || bits > most) return false;
  if (IsIpv4(*network) != IsIpv4(address)) return false;
  for (size_t bit = 0; bit < bits + kIpv6Bits - most; ++bit) {
    if (((address.at(bit / 8) ^ network->at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

std::string_view WithoutBrackets(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

// The port is empty if there is none, as in a bare IPv6 address.
std::pair<std::string_view, std::string_view> HostAndPort(std::string_view item) {
  const size_t colon = item.rfind(':');
  if (colon == std::string_view::npos) return {item, ""};
  const std::string_view host = item.substr(0, colon);
  if (!host.ends_with(']') && host.find(':') != std::string_view::npos) return {item, ""};
  return {WithoutBrackets(host), item.substr(colon + 1)};
}

// `item` is one of $NO_PROXY. It and `host` are in small letters.
bool Exempts(std::string_view item, std::string_view host, std::string_view port) {
  if (item == "*") return true;
  const std::optional<IpAddress> address = ParseIp(host);
  if (item.find('/') != std::string_view::npos) return address && IsInRange(*address, item);
  auto [name, only_port] = HostAndPort(item);
  if (name.empty() || (!only_port.empty() && only_port != port)) return false;
  if (address) return address == ParseIp(name);
  if (name.starts_with("*.")) name.remove_prefix(1);
  if (name.starts_with('.')) return host.ends_with(name);
  return host == name || host.ends_with("." + std::string(name));
}

std::string EitherCase(const char* capitals) {
  const std::string value = EnvironmentVariable(capitals);
  return value.empty() ? EnvironmentVariable(ToLower(capitals).c_str()) : value;
}

}  // namespace

ProxyVariables ProxyVariables::OfThisProcess() {
  return {EitherCase("HTTPS_PROXY"), EitherCase("HTTP_PROXY"), EitherCase("NO_PROXY")};
}

std::string ChooseProxy(const ProxyVariables& variables, std::string_view url) {
  const std::optional<Endpoint> endpoint = ParseEndpoint(url);
  if (!endpoint || endpoint->is_loopback()) return "";
  const std::string host = ToLower(WithoutBrackets(endpoint->host));
  const std::string exempt = "127.0.0.0/8," + ToLower(variables.no_proxy);
  for (const std::string_view item : Split(exempt, ',')) {
    if (Exempts(Trim(item), host, endpoint->port)) return "";
  }
  return endpoint->scheme == "https" ? variables.https_proxy : variables.http_proxy;
}

}  // namespace hotconf::net
