#include "config/flatten.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/core/text.h"
#include "base/document/reader.h"

namespace hotconf {
namespace {

// The text of a `key: |` block starts on the line after its key.
int FirstLine(const Node& member) {
  const bool block = member.quoted && member.text.find('\n') != std::string::npos;
  return member.line + (block ? 1 : 0);
}

class Flattener {
 public:
  Flattener(const KeyFilter& keeps_whole, const Limits& limits, Errors& errors)
      : keeps_whole_(keeps_whole), limits_(limits), errors_(errors) {}

  // False once past a limit. `dots` are those within the names of `prefix`.
  bool Walk(const Node& mapping, const std::string& prefix, const std::vector<size_t>& dots) {
    return std::ranges::all_of(mapping.children, [&](const Node& member) {
      const std::string key = prefix + member.name;
      if ((key_bytes_ += key.size()) > limits_.entry_bytes) {
        errors_.push_back(OverLimit("its keys take more bytes", "entryBytes", limits_.entry_bytes));
        return false;
      }
      std::vector<size_t> own_dots = dots;
      AddDots(member.name, prefix.size(), own_dots);
      if (!member.is_map() || keeps_whole_(key)) {
        Add(key, member, std::move(own_dots));
      } else if (member.children.empty()) {
        AddEmptyMapping(key, member, std::move(own_dots));
      } else {
        return Walk(member, key + ".", own_dots);
      }
      return entries_.size() <= limits_.entries;
    });
  }

  std::vector<RawEntry> Finish() && { return std::move(entries_); }

 private:
  void Add(const std::string& key, const Node& leaf, std::vector<size_t> dots) {
    if (const auto [first, added] = lines_.emplace(key, leaf.line); !added) {
      errors_.push_back({.message = fmt::format("is set twice, on lines {} and {}; keep one",
                                                first->second, leaf.line),
                         .key = key,
                         .line = leaf.line});
      return;
    }
    entries_.push_back({.key = key,
                        .bytes = MakeBytes(FlatText(leaf)),
                        .line = FirstLine(leaf),
                        .form = FormOf(leaf, std::move(dots))});
  }

  void AddEmptyMapping(const std::string& key, const Node& mapping, std::vector<size_t> dots) {
    entries_.push_back({.key = key + ".",
                        .bytes = MakeBytes("{}"),
                        .line = mapping.line,
                        .form = Form(Form::Kind::kEmptyMapping, std::move(dots))});
  }

  const KeyFilter& keeps_whole_;
  const Limits& limits_;
  Errors& errors_;
  std::vector<RawEntry> entries_;
  std::unordered_map<std::string, int> lines_;
  size_t key_bytes_ = 0;
};

// In any letter case, so that a slip there is reported and not flattened as a plain mapping.
std::string LooseMember(const Node& document, std::string_view key) {
  const auto found = std::ranges::find_if(document.children, [key](const Node& member) {
    return EqualsIgnoringCase(member.name, key);
  });
  return found == document.children.end() ? "" : ToLower(found->text);
}

void ReadManifestEntries(const Reader& section, bool base64, bool binary, SourceObject& object) {
  for (const Reader& member : section.Members()) {
    std::optional<std::string> bytes = base64 ? Base64Decode(member.Text()) : member.Text();
    if (!bytes) member.Fail("is not valid base64");
    object.entries.push_back({.key = member.name(),
                              .bytes = MakeBytes(std::move(bytes).value_or("")),
                              .binary = binary,
                              .line = base64 ? member.line() : FirstLine(member.node())});
  }
}

Manifest ReadManifest(const Reader& document, bool secret) {
  document.Only({"apiVersion", "kind", "metadata", "data", "immutable", "type",
                 secret ? "stringData" : "binaryData"});
  document["kind"].OneOf({"ConfigMap", "Secret"});
  const Reader metadata = document["metadata"];
  metadata.Only({"name", "generateName", "namespace", "labels", "annotations", "ownerReferences",
                 "finalizers", "uid", "resourceVersion", "generation", "creationTimestamp",
                 "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink"});
  Manifest manifest{.object = {.id = {.kind = secret ? kSecretKind : kConfigMapKind,
                                      .ns = metadata["namespace"].Text(),
                                      .name = metadata["name"].Text()},
                               .annotations = metadata["annotations"].TextMap()},
                    .labels = metadata["labels"].TextMap(),
                    .node = &document.node()};
  SourceObject& object = manifest.object;
  object.created = ParseTime(metadata["creationTimestamp"].Text());
  ReadManifestEntries(document["data"], /*base64=*/secret, /*binary=*/secret, object);
  if (secret) {
    const Reader plain = document["stringData"];
    std::erase_if(object.entries,
                  [&](const RawEntry& entry) { return plain.node().Find(entry.key) != nullptr; });
    ReadManifestEntries(plain, /*base64=*/false, /*binary=*/true, object);
  } else {
    ReadManifestEntries(document["binaryData"], /*base64=*/true, /*binary=*/true, object);
  }
  return manifest;
}

void SortDocument(const Node& document, std::string_view implied_kind, SortedDocuments& sorted,
                  Errors& errors) {
  std::string kind =
      LooseMember(document, "apiVersion") == "v1" ? LooseMember(document, "kind") : "";
  if (kind.empty()) kind = implied_kind;
  const Reader reader(document, errors);
  if (kind == "configmap" || kind == "secret") {
    sorted.manifests.push_back(ReadManifest(reader, kind == "secret"));
  } else if (kind == "list" || kind == "configmaplist" || kind == "secretlist") {
    reader.Only({"apiVersion", "kind", "metadata", "items"});
    // The items of a typed list do not repeat their kind.
    const std::string item_kind = kind.substr(0, kind.find("list"));
    for (const Reader& item : reader["items"].Items()) {
      SortDocument(item.node(), item_kind, sorted, errors);
    }
  } else {
    sorted.others.push_back(&document);
  }
}

}  // namespace

std::vector<RawEntry> Flatten(const std::vector<const Node*>& mappings,
                              const KeyFilter& keeps_whole, const Limits& limits, Errors& errors) {
  Flattener flattener(keeps_whole, limits, errors);
  for (const Node* mapping : mappings) {
    if (!mapping->is_map()) {
      errors.push_back({.message = "must be a YAML or JSON mapping (key: value); to pass a file "
                                   "on as it is, use a directory source",
                        .line = mapping->line});
    } else if (!flattener.Walk(*mapping, "", {})) {
      break;
    }
  }
  return std::move(flattener).Finish();
}

void RefuseProfiles(const std::vector<RawEntry>& entries, Errors& errors) {
  const auto profile = std::ranges::find_if(entries, [](const RawEntry& entry) {
    return entry.key == "spring.profiles" || entry.key.starts_with("spring.config.activate.on");
  });
  if (profile == entries.end()) return;
  errors.clear();  // What two profiles both set is no fault of theirs.
  errors.push_back({.message =
                        "makes this document one for a Spring profile, and hotconf cannot tell "
                        "which profiles are active; put each in a file of its own and list "
                        "those that apply as sources, or pass the file on with a directory source",
                    .key = profile->key,
                    .line = profile->line});
}

SortedDocuments SortDocuments(const std::vector<Node>& documents, Errors& errors) {
  SortedDocuments sorted;
  for (const Node& document : documents) SortDocument(document, "", sorted, errors);
  return sorted;
}

}  // namespace hotconf
