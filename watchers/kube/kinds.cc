#include "base/kube/selector.h"
#include "base/kube/syntax.h"
#include "watchers/kube/object_source.h"
#include "watchers/source/kind.h"

namespace hotconf::kube_watcher {
namespace {

class ObjectLocation final : public LocationWith<kube::ObjectSourceOptions> {
 public:
  using LocationWith::LocationWith;

  std::string Describe() const override {
    const std::string name = options_.name.empty() ? "[" + options_.selector + "]" : options_.name;
    return ObjectId{options_.kind, options_.ns, name}.ToString();
  }
  Address Resolve(const Connections& connections) const override {
    const kube::Client& client = *connections.kube;
    const std::string& ns = options_.ns.empty() ? client.default_namespace() : options_.ns;
    return {ns == "*" ? "" : ns, client.server()};
  }
  std::unique_ptr<Source> Open(const Connections& connections, const Limits& /*limits*/,
                               Source::OnChange on_change) const override {
    return kube::OpenObjectSource(*connections.kube, options_, std::move(on_change));
  }
  void AddRights(kube::Rights& rights) const override { AddObjectSourceRights(options_, rights); }
};

template <const ObjectKind& kind>
LocationPtr ReadInCluster(const Reader& source, const std::filesystem::path& /*base*/) {
  const Reader place = source[kind.name];
  place.Only({"name", "selector", "namespace"});
  kube::ObjectSourceOptions options{kind, place["name"].Text(), place["selector"].Text(),
                                    place["namespace"].Text()};
  options.confirm_delay = source["confirmDelay"].PositiveTime(options.confirm_delay);
  const auto report = [&](std::string_view key, const auto& checked) {
    if (!checked.ok()) place[key].Fail(checked.error().message);
  };
  if (options.name.empty() == options.selector.empty()) {
    place.Fail("needs either a name or a selector, as in {name: app}");
  } else if (options.name.empty()) {
    report("selector", Selector::Parse(options.selector));
  } else {
    report("name", CheckDnsSubdomain(options.name));
  }
  if (options.ns == "*" && !options.name.empty()) {
    place["namespace"].Fail("can be \"*\" only with a selector");
  } else if (!options.ns.empty() && options.ns != "*") {
    report("namespace", CheckDnsLabel(options.ns));
  }
  return std::make_shared<ObjectLocation>(options);
}

}  // namespace

std::vector<SourceKind> Kinds() {
  return {{kConfigMapKind, {"confirmDelay"}, ReadInCluster<kConfigMapKind>},
          {kSecretKind, {"confirmDelay"}, ReadInCluster<kSecretKind>}};
}

}  // namespace hotconf::kube_watcher
