#include "agent/engine/reload/secrecy.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/core/text.h"

namespace hotconf {
namespace {

// Whether a source reads what once gave some key.
enum class Reach { kNo, kMaybe, kSurely };

struct Claimant {
  SourceSpec spec;
  std::string place = spec.Describe();
  bool secret = spec.layer.sensitive || spec.kind.secret;
  bool is_new = false;
};

bool IsAtOrBelow(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

Reach ReachOfKeys(const LayerOptions& options, std::string_view key) {
  if (options.keys.empty()) return Reach::kSurely;
  if (!options.key_template.empty()) return Reach::kMaybe;  // The globs are for another name.
  return MatchesAnyGlob(options.keys, key) ? Reach::kSurely : Reach::kNo;
}

Reach ReachOnDisk(const Claimant& source, std::string_view key, const ObjectId& object) {
  const bool folder = object.kind == kDirectoryKind;
  if (!folder && object.kind != kFileKind) return Reach::kNo;
  if (object.name == source.place) {
    const bool left_out = folder && !source.spec.local()->recursive && key.find('/') != key.npos;
    return left_out ? Reach::kMaybe : ReachOfKeys(source.spec.layer, key);
  }
  const std::string file = folder ? object.name + "/" + std::string(key) : object.name;
  if (!IsAtOrBelow(file, source.place)) return Reach::kNo;
  return source.spec.layer.keys.empty() ? Reach::kSurely : Reach::kMaybe;
}

Reach ReachOf(const Claimant& source, std::string_view key, const Origin& origin) {
  const ObjectId& object = origin.object;
  const bool same_kind = object.kind == source.spec.kind;
  if (!source.is_new && same_kind && source.spec.name() == origin.source) return Reach::kSurely;
  if (source.spec.local() != nullptr) return ReachOnDisk(source, key, object);
  if (!same_kind) return Reach::kNo;
  const Reach keys = ReachOfKeys(source.spec.layer, key);
  const kube::ObjectSourceOptions* objects = source.spec.in_cluster();
  if (objects == nullptr) return object.ToString() == source.place ? keys : Reach::kNo;
  if (!objects->ns.empty() && objects->ns != "*" && objects->ns != object.ns) return Reach::kNo;
  if (objects->name.empty()) return std::min(keys, Reach::kMaybe);  // Labels are not kept.
  return objects->name == object.name ? keys : Reach::kNo;
}

bool IsSecretBySource(const std::vector<Claimant>& sources, std::string_view key,
                      const Origin& origin) {
  bool suspect = false;
  bool in_the_clear = false;
  for (const Claimant& source : sources) {
    const Reach reach = ReachOf(source, key, origin);
    if (!source.secret) {
      in_the_clear = in_the_clear || reach == Reach::kSurely;
    } else if (source.spec.name() == origin.source || (source.is_new && reach == Reach::kSurely)) {
      return true;
    } else {
      suspect = suspect || source.is_new || reach != Reach::kNo;
    }
  }
  return suspect && !in_the_clear;
}

void MarkIfSecret(ValuePtr& value, const Secrecy& is_secret) {
  if (Exposes(value, is_secret)) value = AsSecret(value);
}

}  // namespace

Secrecy SecrecyOf(RulesPtr rules, const std::vector<SourceSpec>& sources,
                  const std::set<std::string>& known) {
  std::vector<Claimant> all;
  all.reserve(sources.size());
  for (const SourceSpec& spec : sources) {
    all.push_back({.spec = spec, .is_new = !known.contains(spec.Identity())});
  }
  if (std::ranges::none_of(all, &Claimant::secret)) all.clear();
  return [by = std::move(rules), claimants = std::move(all)](std::string_view key,
                                                             const Origin* origin) {
    return (origin != nullptr && IsSecretBySource(claimants, key, *origin)) ||
           by->schema.IsSecret(key);
  };
}

LayerPtr WithSecretsMarked(const LayerPtr& pinned, const Secrecy& is_secret) {
  auto marked = std::make_shared<Layer>(*pinned);
  for (EntryPtr& entry : marked->entries) {
    if (entry->secret || entry->form.is_empty_mapping()) continue;
    if (is_secret(entry->key, entry->origin.get())) entry = AsSecret(entry);
  }
  return marked;
}

Snapshot WithSecretsMarked(Snapshot running, const Secrecy& is_secret) {
  std::vector<ValuePtr> values = running.values;
  for (ValuePtr& value : values) MarkIfSecret(value, is_secret);
  running.values = std::move(values);
  for (OutputValue& own : running.output_values) MarkIfSecret(own.value, is_secret);
  return running;
}

}  // namespace hotconf
