#include "agent/roles/outputs/folder/manifest.h"

#include "base/core/json.h"

namespace hotconf::folder {
namespace {

constexpr int kManifestVersion = 1;

// Whoever can write the folder can edit the manifest, so its names are checked like any others.
Names SafeNames(const Json& list) {
  Names names;
  for (const Json& name : list) {
    if (name.is_string() && CheckName(name.get_ref<const std::string&>()).ok()) {
      names.insert(name.get<std::string>());
    }
  }
  return names;
}

}  // namespace

std::string Manifest::Serialize() const {
  return DumpJson({{"version", kManifestVersion}, {"files", files}, {"folders", folders}}) + "\n";
}

Result<Manifest> Manifest::Parse(std::string_view text) {
  const Result<Json> json = ParseJson(text);
  if (!json.ok() || !JsonAt(*json, {"version"}).is_number()) return Manifest{};
  if (JsonAt(*json, {"version"}) != kManifestVersion) {
    return Error{"written by a newer hotconf; use that, or remove this file"};
  }
  return Manifest{SafeNames(JsonAt(*json, {"files"})), SafeNames(JsonAt(*json, {"folders"}))};
}

}  // namespace hotconf::folder
