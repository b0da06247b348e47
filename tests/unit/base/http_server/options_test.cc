#include "base/http_server/options.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "base/document/document.h"

namespace hotconf::http {
namespace {

ServerOptions ReadSection(std::string_view yaml, Security security, Errors& errors) {
  const Result<Node> document = ParseDocument(yaml);
  EXPECT_TRUE(document.ok());
  return ReadServerOptions(Reader(*document, errors), "/etc",
                           {.security = security, .listen = {.port = 9}}, {"mine"});
}

TEST(Address, ReadsEachForm) {
  const struct {
    std::string_view text, canonical;
    bool loopback;
  } cases[] = {
      {"127.0.0.2:80", "127.0.0.2:80", true}, {" LocalHost:0\n", "localhost:0", true},
      {"[::1]:65535", "[::1]:65535", true},   {":9001", ":9001", false},
      {"0.0.0.0:1", "0.0.0.0:1", false},      {"127.example:1", "127.example:1", false},
      {"unix:a/../b", "unix:/run/b", false},  {"unix:///tmp/s", "unix:/tmp/s", false},
  };
  for (const auto& test : cases) {
    const Result<Address> address = Address::Parse(test.text, "/run");
    ASSERT_TRUE(address.ok()) << test.text;
    EXPECT_EQ(address->ToString(), test.canonical);
    EXPECT_EQ(address->is_loopback(), test.loopback) << test.text;
  }
  const std::string too_long = "unix:/" + std::string(107, 'x');
  for (const char* text : {"", "80", "h:", "h:65536", "h:-1", "h:8x", "::1:80", "http://h:80",
                           "unix:", too_long.c_str()}) {
    EXPECT_FALSE(Address::Parse(text).ok()) << text;
  }
}

TEST(ServerOptions, AreLaidOverTheDefaults) {
  Errors errors;
  const ServerOptions options = ReadSection(
      "{tls: {certFile: c, keyFile: /k}, limits: {bodyBytes: 1Gi, bodyTimeout: 5m, mine: 1}}",
      Security::kTls, errors);
  EXPECT_EQ(ToString(errors), "");
  EXPECT_EQ(options.listen.port, 9);
  EXPECT_EQ(options.tls.value_or(TlsOptions{}).cert_file, "/etc/c");
  EXPECT_EQ(options.limits.head_bytes, ServerLimits{}.head_bytes);
  EXPECT_EQ(options.limits.buffered_bytes, 2048 * kMiB);
  EXPECT_EQ(options.limits.reply_timeout, std::chrono::minutes(5));
}

TEST(ServerOptions, PlainHttpIsOnLoopbackUnlessAnAddressIsGiven) {
  Errors errors;
  EXPECT_EQ(ReadSection("{unsafe: true}", Security::kTls, errors).listen.ToString(), "127.0.0.1:9");
  EXPECT_EQ(ReadSection("{unsafe: true, listen: ':8'}", Security::kTls, errors).listen.ToString(),
            ":8");
  EXPECT_EQ(ToString(errors), "");
}

TEST(ServerOptions, NameWhatIsWrong) {
  const struct {
    std::string_view yaml;
    Security security;
    std::string_view key;
  } cases[] = {
      {"{}", Security::kTls, "tls"},
      {"{unsafe: false}", Security::kMutualTls, "tls"},
      {"{unsafe: true, tls: {certFile: c, keyFile: k}}", Security::kTls, "unsafe"},
      {"{tls: {certFile: c}}", Security::kOptionalTls, "tls.keyFile"},
      {"{tls: {certFile: c, keyFile: k}}", Security::kMutualTls, "tls.clientCAFile"},
      {"{tls: {certFile: c, keyFile: k, clientCaFile: a}}", Security::kTls, "tls.clientCaFile"},
      {"{tls: {certFile: c, keyFile: k}}", Security::kPlain, "tls"},
      {"{listen: 80}", Security::kPlain, "listen"},
      {"{limits: {idle: 1s}}", Security::kPlain, "limits.idle"},
      {"{limits: {idleTimeout: 0s}}", Security::kPlain, "limits.idleTimeout"},
      {"{limits: {bodyBytes: 2Mi, bufferedBytes: 3Mi}}", Security::kPlain, "limits.bufferedBytes"},
  };
  for (const auto& test : cases) {
    Errors errors;
    ReadSection(test.yaml, test.security, errors);
    EXPECT_THAT(errors, testing::ElementsAre(testing::Field(&Error::key, test.key))) << test.yaml;
  }
}

}  // namespace
}  // namespace hotconf::http
