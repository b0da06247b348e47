#include <algorithm>

#include "base/core/text.h"
#include "watchers/etcd/etcd_source.h"
#include "watchers/remote/key_set.h"
#include "watchers/source/kind.h"

namespace hotconf::etcd_watcher {
namespace {

class EtcdLocation final : public LocationWith<etcd::Options> {
 public:
  using LocationWith::LocationWith;

  std::string Describe() const override { return options_.Id().ToString(); }
  Address Resolve(const Connections& /*connections*/) const override {
    std::vector<std::string> endpoints = options_.endpoints;
    std::ranges::sort(endpoints);
    return {.rest = Join(endpoints, " "), .members = endpoints};
  }
  bool served() const override { return true; }
  std::unique_ptr<Source> Open(const Connections& connections, const Limits& limits,
                               Source::OnChange on_change) const override {
    return etcd::OpenSource(connections, options_, limits, std::move(on_change));
  }
};

LocationPtr ReadEtcd(const Reader& source, const std::filesystem::path& base) {
  const Reader place = source.Required("etcd");
  place.Only({"endpoints", "prefix", "username", "passwordFile", "heartbeat", "timeout", "tls"});
  etcd::Options options{.prefix = remote::AsPrefix(place.Required("prefix").Text()),
                        .username = place["username"].Text(),
                        .password_file = place["passwordFile"].Path(base)};
  const Reader endpoints = place.Required("endpoints");
  for (const Reader& endpoint : endpoints.Items()) {
    if (!endpoint.present()) endpoint.Fail("is empty");
    options.endpoints.push_back(remote::ReadAddress(endpoint));
  }
  if (endpoints.node().is_list() && options.endpoints.empty()) {
    endpoints.Fail("needs at least one URL");
  }
  if (options.username.empty() != options.password_file.empty()) {
    place.Fail("username and passwordFile go together");
  }
  options.heartbeat = place["heartbeat"].PositiveTime(options.heartbeat);
  options.transport = remote::ReadTransport(place, base, options.endpoints);
  return std::make_shared<EtcdLocation>(std::move(options));
}

}  // namespace

std::vector<SourceKind> Kinds() { return {{etcd::kKind, {}, ReadEtcd}}; }

}  // namespace hotconf::etcd_watcher
