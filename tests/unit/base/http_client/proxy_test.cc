#include "base/http_client/proxy.h"

#include <gtest/gtest.h>

#include "base/http_client/url.h"

namespace hotconf::net {
namespace {

// Names are compared with kubectl itself, in tests/e2e/sources/test_like_kubectl.py.
TEST(ChooseProxy, MatchesAddressesAsGoDoes) {
  const struct {
    std::string no_proxy, host;
    bool direct;
  } cases[] = {
      {"192.0.2.1", "192.0.2.1", true},
      {"192.0.2.1", "192.0.2.10", false},
      {"192.0.2.1:443", "192.0.2.1", true},
      {"192.0.2.1:443", "192.0.2.1:6443", false},
      {"192.0.2.0/25", "192.0.2.127", true},
      {"192.0.2.0/25", "192.0.2.128", false},
      {"192.0.2.9/24", "192.0.2.1", true},
      {"0.0.0.0/0", "192.0.2.1", true},
      {"0.0.0.0/0", "[2001:db8::1]", false},
      {"::/0", "192.0.2.1", false},
      {"192.0.2.0/33,192.0.2.0/,192.0.2.0/24:443,/", "192.0.2.1", false},
      {".2.1,192.0.2.*", "192.0.2.1", false},
      {"2001:DB8:0::1", "[2001:db8::1]:6443", true},
      {"[2001:db8::1]:6443", "[2001:db8::1]:6443", true},
      {"[2001:db8::1]:6443", "[2001:db8::1]", false},
      {"2001:db8::/32", "[2001:db8:1::1]", true},
      {"", "[::ffff:127.0.0.2]", true},
      {"", "[::1]", true},
  };
  for (const auto& test : cases) {
    const ProxyVariables variables{.https_proxy = "proxy", .no_proxy = test.no_proxy};
    EXPECT_EQ(ChooseProxy(variables, "https://" + test.host), test.direct ? "" : "proxy")
        << test.host << " under " << test.no_proxy;
  }
}

TEST(ProxyUrl, HasThePortOfItsScheme) {
  EXPECT_EQ(*ProxyUrl("http://proxy.invalid"), "http://proxy.invalid:80/");
  EXPECT_EQ(*ProxyUrl("HTTPS://a:b@proxy.invalid"), "https://a:b@proxy.invalid:443/");
  EXPECT_FALSE(ProxyUrl("ftp://proxy.invalid").ok());
}

}  // namespace
}  // namespace hotconf::net
