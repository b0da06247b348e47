#include "agent/cli/gather/storable.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/core/files.h"
#include "base/document/reader.h"
#include "base/document/typing.h"

namespace hotconf {
namespace {

// The mapping's other mistakes are for whoever reads the manifest.
void RequireStrings(const Node* mapping, const std::string& path, Errors& errors) {
  if (mapping == nullptr || !mapping->is_map()) return;
  for (const Reader& member : Reader(*mapping, errors, path).Members()) {
    if (NumberOrBoolean(member.node(), Typing::kYaml11)) {
      member.Fail("is a number or a boolean, which the API server refuses; put it in quotes");
    }
  }
}

void CheckQuotingOf(const Node& object, std::string_view implied_kind, Errors& errors) {
  const Node* version = object.Find("apiVersion");
  if (version != nullptr && version->text != "v1") return;
  const Node* named = object.Find("kind");
  const std::string_view kind = named != nullptr ? std::string_view(named->text) : implied_kind;
  if (const Node* items = object.Find("items"); items != nullptr && kind.ends_with("List")) {
    for (const Node& item : items->children) {
      CheckQuotingOf(item, kind.substr(0, kind.rfind("List")), errors);
    }
  }
  if (kind != "ConfigMap" && kind != "Secret") return;
  for (const std::string section : {"data", "binaryData", "stringData"}) {
    RequireStrings(object.Find(section), section, errors);
  }
  const Node* metadata = object.Find("metadata");
  if (metadata == nullptr) return;
  for (const std::string section : {"labels", "annotations"}) {
    RequireStrings(metadata->Find(section), "metadata." + section, errors);
  }
}

bool IsDataKey(std::string_view key) {
  constexpr size_t kLongest = 253;
  if (key.empty() || key.size() > kLongest || key == "." || key.starts_with("..")) return false;
  return std::ranges::all_of(key, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
}

}  // namespace

void CheckQuoting(const Node& document, Errors& errors) { CheckQuotingOf(document, "", errors); }

void CheckStorable(const SourceObject& object, Errors& errors) {
  std::set<std::string_view> keys;
  size_t bytes = 0;
  for (const RawEntry& entry : object.entries) {
    const auto refuse = [&](std::string message) {
      errors.push_back({.message = std::move(message), .key = entry.key, .line = entry.line});
    };
    if (!IsDataKey(entry.key)) {
      refuse(
          "is not a key that the API server takes: use up to 253 letters, digits, '-', '_' and "
          "'.', and neither '.' alone nor '..' at the start");
    }
    if (!keys.insert(entry.key).second) refuse("is in both data and binaryData; keep one");
    bytes += entry.bytes->size();
  }
  if (bytes > kMiB) {
    errors.push_back({object.id.name + " holds more than the 1 MiB that the API server takes; "
                                       "split it, or gzip an entry"});
  }
}

}  // namespace hotconf
