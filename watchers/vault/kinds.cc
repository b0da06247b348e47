#include <algorithm>

#include "base/core/hash.h"
#include "base/core/text.h"
#include "watchers/source/kind.h"
#include "watchers/vault/vault_source.h"

namespace hotconf::vault_watcher {
namespace {

using vault::Login;

constexpr std::string_view kServiceAccountToken =
    "/var/run/secrets/kubernetes.io/serviceaccount/token";

class VaultLocation final : public LocationWith<vault::Options> {
 public:
  using LocationWith::LocationWith;

  std::string Describe() const override { return options_.Id().ToString(); }
  Address Resolve(const Connections& /*connections*/) const override {
    Digest place;
    place.Add(options_.address).Add(options_.ns).Add(options_.data.value_or(""));
    return {.rest = place.Finish()};
  }
  std::unique_ptr<Source> Open(const Connections& connections, const Limits& limits,
                               Source::OnChange on_change) const override {
    return vault::OpenSource(connections, options_, limits, std::move(on_change));
  }
};

std::string ReadVaultPath(const Reader& path, std::string_view fallback = "") {
  const std::string text = path.Text(fallback);
  std::vector<std::string> names;
  for (const std::string_view name : Split(text, '/')) {
    if (!name.empty()) names.emplace_back(name);
  }
  if (path.node().is_scalar() && (names.empty() || std::ranges::count(names, "..") > 0)) {
    path.Fail("must be a path in Vault, such as secret/app");
  }
  return Join(names, "/");
}

Login ReadAppRole(const Reader& from, const std::filesystem::path& base) {
  from.Only({"roleId", "roleIdFile", "secretIdFile", "mount"});
  if (from["roleId"].present() == from["roleIdFile"].present()) {
    from.Fail("needs either roleId or roleIdFile");
  }
  return {.method = Login::Method::kAppRole,
          .mount = ReadVaultPath(from["mount"], "approle"),
          .role = from["roleId"].Text(),
          .role_file = from["roleIdFile"].Path(base),
          .secret_file = from["secretIdFile"].Path(base)};
}

Login ReadKubernetesLogin(const Reader& from, const std::filesystem::path& base) {
  from.Only({"role", "tokenFile", "mount"});
  return {.method = Login::Method::kKubernetes,
          .mount = ReadVaultPath(from["mount"], "kubernetes"),
          .role = from.Required("role").Text(),
          .secret_file = from["tokenFile"].present() ? from["tokenFile"].Path(base)
                                                     : std::filesystem::path(kServiceAccountToken)};
}

Login ReadLogin(const Reader& place, const std::filesystem::path& base) {
  const auto given = [&place](std::string_view key) { return place[key].present(); };
  constexpr std::string_view kMethods[] = {"tokenFile", "appRole", "kubernetes"};
  if (place.present() && std::ranges::count_if(kMethods, given) != 1) {
    place.Fail("needs exactly one of tokenFile, appRole and kubernetes");
  }
  if (given("appRole")) return ReadAppRole(place["appRole"], base);
  if (given("kubernetes")) return ReadKubernetesLogin(place["kubernetes"], base);
  return {.secret_file = place["tokenFile"].Path(base)};
}

LocationPtr ReadVault(const Reader& source, const std::filesystem::path& base) {
  const Reader place = source.Required("vault");
  place.Only({"address", "namespace", "path", "data", "tokenFile", "appRole", "kubernetes",
              "interval", "timeout", "tls"});
  vault::Options options{.address = remote::ReadAddress(place.Required("address")),
                         .ns = place["namespace"].Text(),
                         .path = ReadVaultPath(place.Required("path")),
                         .login = ReadLogin(place, base)};
  if (const Reader data = place["data"]; data.node().is_map()) {
    options.data = ToJsonText(data.node());
  } else if (data.present()) {
    data.Fail("must be a mapping, such as {common_name: web.example}");
  }
  options.interval = place["interval"].PositiveTime(options.interval);
  options.transport = remote::ReadTransport(place, base, {&options.address, 1});
  return std::make_shared<VaultLocation>(std::move(options));
}

}  // namespace

std::vector<SourceKind> Kinds() { return {{vault::kKind, {}, ReadVault}}; }

}  // namespace hotconf::vault_watcher
