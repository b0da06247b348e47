#include "agent/cli/gather/storable.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/core/files.h"
#include "base/core/text.h"
#include "base/document/reader.h"
#include "base/document/typing.h"
#include "base/kube/syntax.h"

namespace hotconf {
namespace {

// Those of a mapping. If it is something else, whoever read the manifest has said so.
std::vector<Reader> MembersIfAny(const Reader& mapping) {
  return mapping.node().is_map() ? mapping.Members() : std::vector<Reader>();
}

void RequireString(const Reader& value) {
  if (value.node().type != Node::Type::kString || NumberOrBoolean(value.node(), Typing::kYaml11)) {
    value.Fail("is a number or a boolean, which the API server refuses; put it in quotes");
  }
}

void Require(const Result<void>& valid, const Reader& place) {
  if (!valid.ok()) place.Fail(valid.error().message);
}

void CheckMetadata(const Reader& metadata) {
  for (const std::string_view field : {"name", "namespace", "resourceVersion", "uid"}) {
    RequireString(metadata[field]);
  }
  Require(CheckDnsSubdomain(metadata["name"].node().text), metadata["name"]);
  if (const Reader ns = metadata["namespace"]; !ns.node().text.empty()) {
    Require(CheckDnsLabel(ns.node().text), ns);
  }
  for (const Reader& finalizer : metadata["finalizers"].Items()) {
    Require(CheckLabelKey(finalizer.Text()), finalizer);
  }
  for (const Reader& label : MembersIfAny(metadata["labels"])) {
    RequireString(label);
    Require(CheckLabelKey(label.name()), label);
    Require(CheckLabelValue(label.node().text), label);
  }
  size_t bytes = 0;
  for (const Reader& annotation : MembersIfAny(metadata["annotations"])) {
    RequireString(annotation);
    Require(CheckLabelKey(ToLower(annotation.name())), annotation);
    bytes += annotation.name().size() + annotation.node().text.size();
  }
  if (bytes > kMiB / 4) {
    metadata["annotations"].Fail("are more than the 256 KiB that the API server takes");
  }
}

void CheckValues(const Reader& section, bool base64) {
  for (const Reader& value : MembersIfAny(section)) {
    RequireString(value);
    if (base64 && value.node().text.find_first_of(" \t") != std::string::npos) {
      value.Fail("has a space in its base64; write it on one line, or as a | block");
    }
  }
}

// The entries that a Secret of one of Kubernetes' own types must have.
void CheckSecretType(const Reader& type, const SourceObject& secret) {
  const auto find = [&secret](std::string_view key) -> const std::string* {
    const auto entry = std::ranges::find(secret.entries, key, &RawEntry::key);
    return entry == secret.entries.end() ? nullptr : entry->bytes.get();
  };
  const auto need = [&type](bool met, const std::string& what) {
    if (!met) type.Fail("a Secret of this type needs " + what);
  };
  RequireString(type);
  const std::string name = type.Text();
  if (name == "kubernetes.io/tls") {
    need(find("tls.crt") != nullptr && find("tls.key") != nullptr, "tls.crt and tls.key");
  } else if (name == "kubernetes.io/basic-auth") {
    need(find("username") != nullptr || find("password") != nullptr, "username or password");
  } else if (name == "kubernetes.io/ssh-auth") {
    const std::string* key = find("ssh-privatekey");
    need(key != nullptr && !key->empty(), "ssh-privatekey");
  } else if (name == "kubernetes.io/dockerconfigjson" || name == "kubernetes.io/dockercfg") {
    const std::string key = "." + name.substr(name.find('/') + 1);
    const std::string* json = find(key);
    need(json != nullptr && ParseDocuments(*json, {}, Syntax::kJson).ok(), "JSON in " + key);
  } else if (name == "kubernetes.io/service-account-token") {
    const std::string annotation = "kubernetes.io/service-account.name";
    need(secret.annotations.contains(annotation), "the annotation " + annotation);
  }
}

bool IsDataKey(std::string_view key) {
  constexpr size_t kLongest = 253;
  if (key.empty() || key.size() > kLongest || key == "." || key.starts_with("..")) return false;
  return std::ranges::all_of(key, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
}

void CheckEntries(const SourceObject& object, Errors& errors) {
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

}  // namespace

void CheckStorable(const Manifest& manifest, Errors& errors) {
  const Reader object(*manifest.node, errors);
  const bool secret = manifest.object.id.kind.secret;
  if (object["apiVersion"].present()) object["apiVersion"].OneOf({"v1"});
  if (object["metadata"].node().is_map()) {
    CheckMetadata(object["metadata"]);
  } else if (!object["metadata"].present()) {
    object["metadata"].Fail("is missing; the API server needs a name");
  }
  if (const Reader immutable = object["immutable"]; immutable.present()) {
    const std::string literal = NumberOrBoolean(immutable.node(), Typing::kYaml11).value_or("");
    if (literal != "true" && literal != "false") immutable.Fail("must be true or false, unquoted");
  }
  if (secret) {
    CheckSecretType(object["type"], manifest.object);
  } else if (const Node* type = manifest.node->Find("type"); type != nullptr) {
    object["type"].Fail("is a field of a Secret, not of a ConfigMap");
  }
  CheckValues(object["data"], /*base64=*/secret);
  CheckValues(object["binaryData"], /*base64=*/true);
  CheckValues(object["stringData"], /*base64=*/false);
  CheckEntries(manifest.object, errors);
}

}  // namespace hotconf
