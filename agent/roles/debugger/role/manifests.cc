#include "agent/roles/debugger/role/manifests.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "base/core/files.h"
#include "base/core/text.h"

namespace hotconf::debugger {
namespace {

std::string MemberText(const Node& map, std::string_view key) {
  const Node* member = map.Find(key);
  return member != nullptr ? member->text : "";
}

Node* FindMember(Node& map, std::string_view key) {
  const auto found = std::ranges::find(map.children, key, &Node::name);
  return map.is_map() && found != map.children.end() ? &*found : nullptr;
}

// An object that names no apiVersion is given the benefit of the doubt.
bool IsInGroup(const Node& object, std::string_view group) {
  const std::string version = MemberText(object, "apiVersion");
  const size_t slash = version.find('/');
  return version.empty() || version.substr(0, slash == std::string::npos ? 0 : slash) == group;
}

}  // namespace

Limits ManifestLimits() {
  // The size of the text bounds both counts; aliases, which it does not, keep their usual limit.
  constexpr size_t kAny = std::numeric_limits<size_t>::max();
  return {.entry_bytes = 1024 * kMiB, .nodes = kAny, .documents = kAny};
}

std::string Manifest::Metadata(std::string_view key) const {
  const Node* metadata = object.Find("metadata");
  return metadata != nullptr ? MemberText(*metadata, key) : "";
}

Result<std::string> ReadInput(const std::string& path, const Limits& limits) {
  Result<std::string> text =
      path == "-" ? ReadAll(STDIN_FILENO, limits.entry_bytes) : ReadFile(path, limits.entry_bytes);
  if (text.ok() || text.error().code != ErrorCode::kLimit) return text;
  return Error{fmt::format("is larger than the limit of {} bytes; if that is intended, raise "
                           "--max-file-bytes",
                           limits.entry_bytes),
               ErrorCode::kLimit};
}

std::vector<Manifest> ManifestReader::ReadAll(std::span<const std::string> paths,
                                              std::span<const WantedKind> wanted) {
  std::vector<Manifest> manifests;
  for (const std::string& path : paths) {
    const Result<std::string> text = ReadInput(path, limits_);
    Result<std::vector<Node>> documents =
        text.ok() ? ParseDocuments(*text, limits_, Syntax::kMixedYaml) : text.error();
    if (!documents.ok()) {
      Report({documents.error()}, path);
      continue;
    }
    for (Node& document : *documents) {
      Collect({.source = path, .object = std::move(document)}, wanted, manifests);
    }
  }
  return KeepLatest(std::move(manifests));
}

std::optional<Manifest> ManifestReader::ReadOne(const std::string& path, const WantedKind& wanted) {
  const size_t errors_before = findings_.errors.size();
  std::vector<Manifest> found = ReadAll({&path, 1}, {&wanted, 1});
  if (findings_.errors.size() > errors_before) return std::nullopt;
  if (found.size() == 1) return std::move(found.front());
  Report({{fmt::format("must hold one {}, but holds {}", wanted.kind, found.size())}}, path);
  return std::nullopt;
}

void ManifestReader::Report(const Errors& errors, const std::string& source) {
  for (const Error& error : errors) findings_.errors.push_back(error.In(source));
}

// `manifest.kind` is what its List implies, if anything: the API server leaves it out of items.
void ManifestReader::Collect(Manifest manifest, std::span<const WantedKind> wanted,
                             std::vector<Manifest>& out) {
  Node& object = manifest.object;
  if (object.Find("kind") != nullptr) manifest.kind = MemberText(object, "kind");
  if (object.is_list() || manifest.kind.ends_with("List")) {
    Node* items = object.is_list() ? &object : FindMember(object, "items");
    if (items == nullptr) return;
    const std::string implied = manifest.kind.substr(0, manifest.kind.rfind("List"));
    for (Node& item : items->children) {
      Collect({manifest.source, implied, std::move(item)}, wanted, out);
    }
    return;
  }
  if (manifest.kind.empty()) {
    Fail(manifest, "has no `kind`; give a manifest, or what `kubectl get -o yaml` prints");
    return;
  }
  const auto match = std::ranges::find_if(wanted, [&](const WantedKind& one) {
    return EqualsIgnoringCase(one.kind, manifest.kind) && IsInGroup(object, one.group);
  });
  // With two kinds, it is two objects that lack the --- between them.
  if (match == wanted.end() && std::ranges::count(object.children, "kind", &Node::name) < 2) return;
  if (const Result<void> plain = CheckUnambiguous(object); !plain.ok()) {
    return Report({plain.error()}, manifest.source);
  }
  if (match->kind != manifest.kind) {
    Fail(manifest, fmt::format("letter case matters in `kind`, so write {}", match->kind));
  }
  if (match->namespaced) FillNamespace(manifest);
  out.push_back(std::move(manifest));
}

void ManifestReader::FillNamespace(Manifest& manifest) {
  if (!manifest.Metadata("namespace").empty()) return;
  Node* metadata = FindMember(manifest.object, "metadata");
  if (metadata == nullptr || !metadata->is_map()) {
    Fail(manifest, fmt::format("this {} has no `metadata`", manifest.kind));
  } else if (ns_.empty()) {
    Fail(manifest, fmt::format("this {} has no metadata.namespace; add one, or pass --namespace",
                               manifest.kind));
  } else {
    std::erase_if(metadata->children, [](const Node& one) { return one.name == "namespace"; });
    metadata->children.push_back(
        {.kind = Node::Kind::kScalar, .quoted = true, .name = "namespace", .text = ns_});
  }
}

std::vector<Manifest> ManifestReader::KeepLatest(std::vector<Manifest> manifests) {
  std::map<std::tuple<std::string, std::string, std::string>, size_t> places;
  std::vector<Manifest> kept;
  for (Manifest& manifest : manifests) {
    const std::string name = manifest.Metadata("name");
    const auto [place, added] =
        places.try_emplace({manifest.kind, manifest.Metadata("namespace"), name}, kept.size());
    if (added || name.empty()) {
      kept.push_back(std::move(manifest));
      continue;
    }
    Manifest& earlier = kept[place->second];
    findings_.warnings.push_back(
        {.message = fmt::format("{} {} replaces the one at {}:{}", manifest.kind, Quote(name),
                                earlier.source, earlier.object.line),
         .source = manifest.source,
         .line = manifest.object.line});
    earlier = std::move(manifest);
  }
  return kept;
}

void ManifestReader::Fail(const Manifest& manifest, std::string message) {
  Report({{.message = std::move(message), .line = manifest.object.line}}, manifest.source);
}

}  // namespace hotconf::debugger
