#include "watchers/env/env_source.h"
#include "watchers/source/kind.h"

namespace hotconf::env_watcher {
namespace {

class EnvLocation final : public LocationWith<EnvOptions> {
 public:
  using LocationWith::LocationWith;

  std::string Describe() const override {
    return ObjectId{.kind = kEnvKind, .name = options_.prefix}.ToString();
  }
  std::unique_ptr<Source> Open(const Connections& connections, const Limits& /*limits*/,
                               Source::OnChange /*on_change*/) const override {
    return OpenEnvSource(connections.loop, options_);
  }
};

LocationPtr ReadEnv(const Reader& source, const std::filesystem::path& /*base*/) {
  const Reader place = source[kEnvKind.name];
  place.Only({"prefix"});
  if (place["prefix"].Text().empty()) place.Fail("needs a prefix, as in {prefix: APP_}");
  return std::make_shared<EnvLocation>(EnvOptions{place["prefix"].Text()});
}

}  // namespace

std::vector<SourceKind> Kinds() { return {{kEnvKind, {}, ReadEnv}}; }

}  // namespace hotconf::env_watcher
