#include "agent/engine/reload/source_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "agent/engine/kinds/kinds.h"
#include "base/core/hash.h"
#include "base/core/text.h"
#include "base/core/variables.h"
#include "config/key_template.h"

namespace hotconf {
namespace {

// "a, b and c".
std::string KindsInWords() {
  std::vector<std::string> names;
  for (const SourceKind& row : SourceKinds()) names.emplace_back(row.kind.name);
  const std::string last = names.back();
  names.pop_back();
  return Join(names, ", ") + " and " + last;
}

// `place` is a copy of what `from` reads.
void ExpandMembers(const Reader& from, std::initializer_list<std::string_view> keys, Node& place) {
  for (Node& member : place.children) {
    if (!member.is_scalar() || std::ranges::count(keys, member.name) == 0) continue;
    Expanded expanded = ExpandVariables(member.text);
    if (!expanded.unset.empty()) {
      from[member.name].Fail(fmt::format("uses $({}), which is not set", expanded.unset.front()));
    } else if (expanded.text.empty() && !member.text.empty()) {
      // It would be taken as left out, and so mean another place.
      from[member.name].Fail(fmt::format("is {}, which is empty", member.text));
    } else {
      member.text = std::move(expanded.text);
    }
  }
}

// With each $(NAME) filled in.
Node WithVariables(const Reader& source) {
  Node copy = source.node();
  ExpandMembers(source, {"name"}, copy);
  for (Node& place : copy.children) {
    if (FindSourceKind(place.name) == nullptr) continue;
    ExpandMembers(source[place.name], {"name", "namespace", "selector", "prefix"}, place);
  }
  return copy;
}

SourceSpec ReadSource(const Reader& source, const std::filesystem::path& base) {
  std::vector<std::string_view> keys;
  std::vector<const SourceKind*> kinds;
  for (const SourceKind& row : SourceKinds()) {
    keys.push_back(row.kind.name);
    if (source.node().Find(row.kind.name) != nullptr) kinds.push_back(&row);
  }
  keys.insert(keys.end(),
              {"name", "optional", "allowEmpty", "keys", "keyTemplate", "gunzip", "sensitive",
               "control", "onInvalid", "onCollision", "trigger", "settle", "when", "rollout"});
  SourceSpec spec{.location = FileLocationOf({})};
  if (kinds.size() == 1) {
    const SourceKind& row = *kinds.front();
    spec = {row.kind, row.read(source, base)};
    keys.insert(keys.end(), row.options.begin(), row.options.end());
  } else {
    source.Fail("needs exactly one of " + KindsInWords());
  }
  if (!source.node().is_map() || kinds.size() > 1) return spec;
  source.Only(keys);

  // Under a selector any tenant can add an object, so it is trusted less.
  const bool shared = spec.in_cluster() != nullptr && spec.in_cluster()->name.empty();
  spec.layer = {.source = source["name"].Text(),
                .keys = source["keys"].Texts(),
                .key_template = source["keyTemplate"].Text(),
                .gunzip = source["gunzip"].Bool(true),
                .sensitive = source["sensitive"].Bool(),
                .control = source["control"].Bool(!shared)};
  spec.layer.open_to_all = source["sensitive"].present() && !spec.layer.sensitive;
  spec.layer.format = FormatNamed(source["format"].OneOf(kFormatNames));
  spec.allow_empty = source["allowEmpty"].Bool();
  spec.optional = source["optional"].Bool();
  spec.isolate =
      source["onInvalid"].OneOf({"reject", "isolate"}, shared ? "isolate" : "reject") == "isolate";
  spec.warns_of_collisions = source["onCollision"].OneOf({"refuse", "warn"}) == "warn";
  spec.manual = source["trigger"].OneOf({"auto", "manual"}) == "manual";
  spec.settle = source["settle"].Time();
  if (const Reader when = source["when"]; when.present()) {
    when.Only({"nodeSelector"});
    spec.when = Selector::Read(when.Required("nodeSelector"));
  }
  if (source["rollout"].present()) spec.rollout = rollout::ReadSchedule(source["rollout"]);
  if (source["keys"].node().is_list() && spec.layer.keys.empty()) {
    source["keys"].Fail("is empty, so the source would supply nothing; leave it out for all keys");
  }
  if (source["keyTemplate"].present()) {
    const Result<void> checked = CheckKeyTemplate(spec.layer.key_template);
    if (!checked.ok()) source["keyTemplate"].Fail(checked.error().message);
  }
  return spec;
}

void NameTheUnnamed(std::vector<SourceSpec>& specs) {
  std::map<std::string, int> counts;
  for (SourceSpec& spec : specs) {
    if (!spec.name().empty()) continue;
    const std::string place = spec.Describe();
    const int count = ++counts[place];
    spec.layer.source = count == 1 ? place : fmt::format("{} ({})", place, count);
  }
}

}  // namespace

std::string SourceSpec::Identity() const {
  Digest digest;
  digest.Add(name()).Add(kind.name).Add(Describe()).Add(layer.key_template);
  digest.Add(fmt::format("{:d}{:d}{:d}", layer.gunzip, layer.sensitive, layer.control));
  for (const std::string& glob : layer.keys) digest.Add(glob);
  if (layer.format) digest.Add("").Add(FormatName(*layer.format));
  return digest.Finish();
}

bool SourceSpec::Selects(const ObjectId& id, const Labels& labels,
                         std::string_view default_namespace) const {
  const kube::ObjectSourceOptions* objects = in_cluster();
  if (objects == nullptr || objects->kind != id.kind) return false;
  if (objects->ns != "*" && id.ns != (objects->ns.empty() ? default_namespace : objects->ns)) {
    return false;
  }
  if (!objects->name.empty()) return objects->name == id.name;
  const Result<Selector> selector = Selector::Parse(objects->selector);
  return selector.ok() && selector->Matches(labels);
}

std::vector<SourceSpec> ReadSources(const Reader& list, const std::filesystem::path& base) {
  std::vector<SourceSpec> specs;
  std::set<std::string> names;
  for (const Reader& source : list.Items()) {
    const Node expanded = WithVariables(source);
    const std::string& name = specs.emplace_back(ReadSource(source.With(expanded), base)).name();
    if (!name.empty() && !names.insert(name).second) {
      source["name"].Fail("is already the name of another source");
    }
  }
  if (list.node().is_list() && specs.empty()) list.Fail("needs at least one source");
  NameTheUnnamed(specs);
  return specs;
}

std::vector<SourceSpec> SourcesAt(const std::vector<std::string>& paths) {
  std::vector<SourceSpec> specs;
  for (const std::string& text : paths) {
    std::filesystem::path path = std::filesystem::path(text).lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    std::error_code missing;  // The source says so itself.
    const bool directory = std::filesystem::is_directory(path, missing);
    specs.push_back({directory ? kDirectoryKind : kFileKind, FileLocationOf({path, directory})});
  }
  NameTheUnnamed(specs);
  return specs;
}

std::optional<Error> ProblemOf(const SourceSpec& spec, const SourceState& state) {
  if (state.fault) return state.fault->In(spec.Describe());
  if (!state.missing || spec.IsAbsent(state)) return std::nullopt;
  return Error{state.keyless ? "has no keys; write one, or set `allowEmpty: true` on the source"
                             : "does not exist; create it, or mark the source optional",
               ErrorCode::kNotFound, spec.Describe()};
}

}  // namespace hotconf
