#include "agent/roles/outputs/folder/manifest.h"

#include <sys/stat.h>

#include <algorithm>

#include "agent/roles/outputs/folder/comment.h"
#include "base/core/json.h"

namespace hotconf::folder {
namespace {

constexpr int kManifestVersion = 2;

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

void Manifest::BeAsOpenAs(const Files& others) {
  const auto is_open = [](const File& file) { return (file.mode & S_IROTH) != 0; };
  if (others.empty() || std::ranges::any_of(others, is_open)) return;
  mode = S_IRUSR | S_IWUSR | (others.front().mode & S_IRGRP);
  owner = others.front().owner;
  group = others.front().group;
}

std::string Manifest::Serialize() const {
  Json json = {{"version", kManifestVersion}, {"files", files}, {"folders", folders}};
  if (writer) json["writer"] = {{"place", writer->place}, {"content", writer->content}};
  for (const auto& [name, had] : inherited) {
    json["inherited"][name] = {{"mode", had.mode}, {"owner", had.owner}, {"group", had.group}};
  }
  if (!borrowed.empty()) json["borrowed"] = borrowed;
  return AsComment(json);
}

Result<Manifest> Manifest::Parse(std::string_view text) {
  const Result<Json> json = ParseComment(text);
  if (!json.ok() || !JsonAt(*json, {"version"}).is_number()) return Manifest{};
  if (JsonAt(*json, {"version"}) > kManifestVersion) {
    return Error{"written by a newer hotconf; use that, or remove this file"};
  }
  Manifest manifest{.files = SafeNames(JsonAt(*json, {"files"})),
                    .folders = SafeNames(JsonAt(*json, {"folders"})),
                    .borrowed = SafeNames(JsonAt(*json, {"borrowed"}))};
  if (const Json& writer = JsonAt(*json, {"writer"}); writer.is_object()) {
    manifest.writer = {JsonText(writer, {"place"}), JsonText(writer, {"content"})};
  }
  for (const auto& item : JsonAt(*json, {"inherited"}).items()) {
    const Json& had = item.value();
    if (!JsonAt(had, {"mode"}).is_number() || !JsonAt(had, {"owner"}).is_number() ||
        !JsonAt(had, {"group"}).is_number()) {
      continue;
    }
    manifest.inherited[item.key()] = {had["mode"].get<mode_t>() & ACCESSPERMS, had["owner"],
                                      had["group"]};
  }
  return manifest;
}

}  // namespace hotconf::folder
