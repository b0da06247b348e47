#include "watchers/consul/consul_source.h"
#include "watchers/remote/key_set.h"
#include "watchers/source/kind.h"

namespace hotconf::consul_watcher {
namespace {

class ConsulLocation final : public LocationWith<consul::Options> {
 public:
  using LocationWith::LocationWith;

  std::string Describe() const override { return options_.Id().ToString(); }
  Address Resolve(const Connections& /*connections*/) const override {
    return {.rest = options_.address + " " + options_.datacenter};
  }
  bool served() const override { return true; }
  std::unique_ptr<Source> Open(const Connections& connections, const Limits& limits,
                               Source::OnChange on_change) const override {
    return consul::OpenSource(connections, options_, limits, std::move(on_change));
  }
};

LocationPtr ReadConsul(const Reader& source, const std::filesystem::path& base) {
  const Reader place = source.Required("consul");
  place.Only({"address", "prefix", "service", "tag", "datacenter", "tokenFile", "heartbeat",
              "timeout", "tls"});
  consul::Options options{.address = remote::ReadAddress(place["address"], "http://127.0.0.1:8500"),
                          .prefix = remote::AsPrefix(place["prefix"].Text()),
                          .service = place["service"].Text(),
                          .tag = place["tag"].Text(),
                          .datacenter = place["datacenter"].Text(),
                          .token_file = place["tokenFile"].Path(base)};
  options.prefix.erase(0, options.prefix.find_first_not_of('/'));
  if (place.present() && place["prefix"].present() == !options.service.empty()) {
    place.Fail("needs either a prefix or a service, as in {prefix: app/}");
  } else if (options.service.find_first_of("@|") != std::string::npos) {
    place["service"].Fail(
        "is only a name; write blue.web@dc2 as {service: web, tag: blue, datacenter: dc2}");
  } else if (options.service.empty() && place["tag"].present()) {
    place["tag"].Fail("is only for a service");
  }
  options.heartbeat = place["heartbeat"].PositiveTime(options.heartbeat);
  options.transport = remote::ReadTransport(place, base, {&options.address, 1});
  return std::make_shared<ConsulLocation>(std::move(options));
}

}  // namespace

std::vector<SourceKind> Kinds() { return {{consul::kKind, {}, ReadConsul}}; }

}  // namespace hotconf::consul_watcher
