#include "base/http_client/url.h"
#include "watchers/source/kind.h"
#include "watchers/url/url_source.h"

namespace hotconf::url_watcher {
namespace {

class UrlLocation final : public LocationWith<UrlOptions> {
 public:
  using LocationWith::LocationWith;

  std::string Describe() const override { return net::DisplayUrl(options_.url); }
  Address Resolve(const Connections& /*connections*/) const override {
    return {.rest = LastingAddress(options_)};
  }
  bool served() const override { return true; }
  std::unique_ptr<Source> Open(const Connections& connections, const Limits& limits,
                               Source::OnChange on_change) const override {
    return OpenUrlSource(connections.loop, connections.http, options_, limits,
                         std::move(on_change));
  }
};

LocationPtr ReadUrl(const Reader& source, const std::filesystem::path& base) {
  return std::make_shared<UrlLocation>(ReadUrlOptions(source, base));
}

}  // namespace

std::vector<SourceKind> Kinds() {
  return {{kUrlKind,
           {"format", "interval", "timeout", "caFile", "tokenFile", "rotatingParameters"},
           ReadUrl}};
}

}  // namespace hotconf::url_watcher
