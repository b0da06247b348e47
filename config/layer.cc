#include "config/layer.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

#include "base/core/hash.h"
#include "base/core/text.h"
#include "config/flatten.h"
#include "config/gunzip.h"
#include "config/key_template.h"
#include "config/run_ons.h"
#include "config/slips.h"

namespace hotconf {
namespace {

// The form of `raw`, once a keyTemplate has made `key` of its own.
Form Renamed(const RawEntry& raw, std::string_view key) {
  if (raw.form.dots().empty()) return raw.form;
  std::vector<size_t> dots;
  if (const size_t start = key.rfind(raw.key); start != std::string_view::npos) {
    for (const size_t dot : raw.form.dots()) dots.push_back(start + dot);
  }
  return Form(raw.form.kind(), std::move(dots), raw.form.spelled());
}

class LayerBuilder {
 public:
  LayerBuilder(const SourceObject& object, const LayerOptions& options, const Schema& schema,
               const Limits& limits, const Layer* previous)
      : object_(object), options_(options), schema_(schema), limits_(limits) {
    Origin origin{.source = options.source,
                  .object = object.id,
                  .uid = object.uid,
                  .version = object.version,
                  .issued = object.issued};
    layer_.origin = previous != nullptr && *previous->origin == origin
                        ? previous->origin
                        : std::make_shared<const Origin>(std::move(origin));
    layer_.open_to_all = options.open_to_all;
    if (object.document || object.id.kind == kFileKind) layer_.readers = object.readers;
    for (const Error& error : object.errors) {
      if (error.key.empty() || Wanted(Unpacked(error.key).value_or(error.key))) {
        layer_.findings.errors.push_back(error);
      }
    }
    if (previous == nullptr) return;
    previous_.reserve(previous->entries.size());
    for (const EntryPtr& entry : previous->entries) previous_.push_back(&entry);
    std::ranges::sort(previous_, {}, KeyOf);
  }

  Layer Build() && {
    if (object_.document) {
      AddDocument();
    } else {
      AddAll(object_.entries, object_);
    }
    HideStraySecrets(schema_, layer_.entries);
    for (Errors* found : {&layer_.findings.errors, &layer_.findings.warnings}) {
      for (Error& error : *found) {
        // A fault names its object, so a file in a folder is its key.
        if (error.key.empty() && error.source != object_.id.ToString()) error.key = error.source;
        error.source = object_.id.ToString();
        error.origin = layer_.origin;
      }
    }
    return std::move(layer_);
  }

 private:
  static std::string_view KeyOf(const EntryPtr* entry) { return (*entry)->key; }

  std::optional<std::string_view> Unpacked(std::string_view name) const {
    return options_.gunzip ? WithoutGzipSuffix(name) : std::nullopt;
  }

  bool Wanted(std::string_view key) const {
    return options_.keys.empty() || MatchesAnyGlob(options_.keys, key);
  }

  void AddDocument() {
    Errors& errors = layer_.findings.errors;
    Bytes text = object_.document;
    if (Unpacked(object_.id.name)) {
      Result<std::string> unpacked = Gunzip(*text, limits_.unpacked_bytes);
      if (!unpacked.ok()) return errors.push_back(unpacked.error());
      text = MakeBytes(*std::move(unpacked));
    }
    layer_.blank = IsBlank(*text);
    if (layer_.blank) return;
    const Result<Format> format =
        options_.format ? *options_.format : FormatOfFile(object_.id.name);
    if (!format.ok()) return errors.push_back(format.error());
    const Result<std::vector<Node>> documents = ReadDocuments(*format, *text, limits_);
    if (!documents.ok()) return errors.push_back(documents.error());
    layer_.blank = documents->empty();

    SortedDocuments sorted = SortDocuments(*documents, errors);
    if (!sorted.manifests.empty()) {
      std::erase_if(sorted.others, [this](const Node* other) {
        if (other->Find("apiVersion") == nullptr || other->Find("kind") == nullptr) return false;
        layer_.findings.warnings.push_back(
            {.message = "this object is neither a ConfigMap nor a Secret, so it is ignored",
             .line = other->line});
        return true;
      });
    }
    AddMappings(sorted.others, documents->size(), *format, *text);
    for (const Manifest& manifest : sorted.manifests) {
      AddAll(manifest.object.entries, manifest.object);
    }
  }

  // The name of the entry that a document's `key` gives. Empty if it can give none.
  std::string NameOf(std::string_view key) const {
    if (options_.key_template.empty()) return std::string(key);
    const Result<std::string> name = ExpandKeyTemplate(options_.key_template, object_, key);
    return name.ok() ? *name : "";
  }

  // `mappings` are among the `documents` of `text`.
  void AddMappings(const std::vector<const Node*>& mappings, size_t documents, Format format,
                   std::string_view text) {
    const auto is_document = [this](std::string_view key) {
      if (!Wanted(key)) return false;
      return options_.key_template.empty() ? schema_.TakesMapping(key)
                                           : schema_.TakesMapping(NameOf(key));
    };
    const auto is_secret = [this](std::string_view key) {
      return options_.sensitive || schema_.IsSecret(NameOf(key));
    };
    // Spring parts the documents of a properties file with a comment.
    const bool of_several_documents =
        documents > 1 || (format == Format::kProperties &&
                          (text.find("#---") != text.npos || text.find("!---") != text.npos));
    Errors errors;
    std::vector<RawEntry> entries = Flatten(mappings, is_document, limits_, errors);
    RefuseRunOns(format, text, is_secret, limits_, entries, errors);
    std::erase_if(entries, [&](const RawEntry& raw) { return RefuseSecretAsKey(raw, errors); });
    if (of_several_documents) RefuseProfiles(entries, errors);
    std::ranges::move(errors, std::back_inserter(layer_.findings.errors));
    AddAll(entries, object_);
  }

  // `password: {hunter2}` and `password: {hunter: 2}` make the secret a key, and no key is hidden.
  bool RefuseSecretAsKey(const RawEntry& raw, Errors& errors) const {
    if (schema_.like_secret_keys.empty() && schema_.patterns.empty()) return false;
    if (schema_.keys.contains(raw.key)) return false;
    const KeyRule* own = schema_.Find(raw.key);
    const std::vector<std::string_view> path = PathOf(raw.key, raw.form);
    for (size_t step = 1; step < path.size(); ++step) {
      const std::string_view above(raw.key.data(), path[step].data() - 1);
      const KeyRule* rule = schema_.Find(above);
      if (rule == nullptr || !rule->secret || rule == own) continue;
      const bool bare = step + 1 == path.size() && raw.form.kind() == Form::Kind::kNull;
      if (!bare && (own != nullptr || !schema_.keys.contains(above))) continue;
      errors.push_back({.message = "is a mapping, where the schema has one secret; if braces or a "
                                   "colon are part of its value, put it in quotes",
                        .key = std::string(above),
                        .line = raw.line});
      return true;
    }
    return false;
  }

  // `holder` is the object itself, or a manifest within it.
  void AddAll(const std::vector<RawEntry>& stored, const SourceObject& holder) {
    if (layer_.entries.size() + stored.size() > limits_.entries) {
      layer_.findings.errors.push_back(OverLimit("has more entries", "entries", limits_.entries));
      return;
    }
    std::vector<const RawEntry*> ordered;
    ordered.reserve(stored.size());
    for (const RawEntry& raw : stored) ordered.push_back(&raw);
    std::ranges::sort(ordered, {},
                      [](const RawEntry* raw) { return std::tie(raw->binary, raw->key); });
    if (layer_.entries.empty()) layer_.entries.reserve(stored.size());
    for (const RawEntry* raw : ordered) {
      const Result<void> added = Add(*raw, holder);
      if (added.ok()) continue;
      Error error = added.error();
      error.key = raw->key;
      error.line = raw->line;
      layer_.findings.errors.push_back(error);
      if (error.code == ErrorCode::kLimit) return;
    }
  }

  Result<void> Add(const RawEntry& raw, const SourceObject& holder) {
    const auto stem = raw.binary ? Unpacked(raw.key) : std::nullopt;
    Entry entry{.key = std::string(stem.value_or(raw.key)),
                .origin = layer_.origin,
                .line = stem ? 0 : raw.line,
                .control = options_.control,
                .form = raw.form,
                .revision = raw.revision};
    if (!Wanted(entry.key)) return {};
    if (raw.bytes->size() > limits_.entry_bytes) {
      return OverLimit("has more bytes", "entryBytes", limits_.entry_bytes);
    }
    if (!options_.key_template.empty()) {
      Result<std::string> name = ExpandKeyTemplate(options_.key_template, holder, entry.key);
      if (!name.ok()) return name.error();
      entry.key = *std::move(name);
      entry.form = Renamed(raw, entry.key);
      if (raw.form.is_empty_mapping() && !entry.key.ends_with(raw.key)) return {};
    }
    if (stem || entry.key != raw.key) {
      entry.stored =
          std::make_shared<const Entry::Stored>(Entry::Stored{raw.key, stem ? raw.bytes : nullptr});
    }
    if (!raw.form.is_empty_mapping()) {  // That is only a key, and no key is hidden.
      entry.secret = options_.sensitive || holder.id.kind.secret || schema_.IsSecret(entry.key);
      if (!options_.open_to_all) entry.readers = CommonReaders(object_.readers, raw.readers);
    }
    if (!stem) entry.bytes = raw.bytes;
    const EntryPtr earlier = FindUnchanged(entry);
    if (Result<void> filled = FillContent(entry, earlier.get()); !filled.ok()) return filled;
    entry.blank = IsBlank(*entry.bytes);
    entry.truncated = raw.truncatable && IsHollow(entry);
    layer_.entries.push_back(earlier && Interchangeable(*earlier, entry)
                                 ? earlier
                                 : std::make_shared<const Entry>(std::move(entry)));
    return {};
  }

  EntryPtr FindUnchanged(const Entry& entry) const {
    const auto same = [](const Bytes& a, const Bytes& b) { return a && SameBytes(a, b); };
    auto earlier = std::ranges::lower_bound(previous_, entry.key, {}, KeyOf);
    for (; earlier != previous_.end() && KeyOf(*earlier) == entry.key; ++earlier) {
      const EntryPtr& found = **earlier;
      if (same(entry.packed(), found->packed()) || same(entry.bytes, found->bytes)) return found;
    }
    return nullptr;
  }

  Result<void> FillContent(Entry& entry, const Entry* earlier) {
    const Bytes packed = entry.packed();
    if (earlier != nullptr) {
      entry.bytes = earlier->bytes;
      entry.hash = earlier->hash;
    } else {
      if (packed) {
        Result<std::string> unpacked = Gunzip(*packed, limits_.unpacked_bytes);
        if (!unpacked.ok()) return unpacked.error();
        entry.bytes = MakeBytes(*std::move(unpacked));
      }
      entry.hash = Hash::Of(*entry.bytes);
    }
    if (packed && (unpacked_bytes_ += entry.bytes->size()) > limits_.unpacked_bytes) {
      return OverLimit("with this entry, the object unpacks to more bytes", "unpackedBytes",
                       limits_.unpacked_bytes);
    }
    return {};
  }

  const SourceObject& object_;
  const LayerOptions& options_;
  const Schema& schema_;
  const Limits& limits_;
  std::vector<const EntryPtr*> previous_;  // Sorted by key.
  size_t unpacked_bytes_ = 0;
  Layer layer_;
};

}  // namespace

LayerPtr BuildLayer(const SourceObject& object, const LayerOptions& options, const Schema& schema,
                    const Limits& limits, const Layer* previous) {
  return std::make_shared<const Layer>(
      LayerBuilder(object, options, schema, limits, previous).Build());
}

bool IsBlank(std::string_view text) { return Trim(WithoutBom(text)).empty(); }

bool IsHollow(const Entry& entry) {
  return entry.blank ||
         (entry.form.kind() == Form::Kind::kList && entry.bytes && *entry.bytes == "[]");
}

std::string ContentDigest(const std::vector<LayerPtr>& layers) {
  std::map<std::string_view, Hash> hashes;
  for (const LayerPtr& layer : layers) {
    for (const EntryPtr& entry : layer->entries) {
      if (entry->form.is_empty_mapping()) continue;
      if (entry->secret) return "";
      hashes[entry->key] = entry->hash;
    }
  }
  Digest digest;
  for (const auto& [key, hash] : hashes) digest.Add(key).Add(hash);
  return digest.Finish();
}

}  // namespace hotconf
