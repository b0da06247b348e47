#include "agent/engine/reload/source_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/core/hash.h"
#include "base/kube/syntax.h"
#include "config/key_template.h"

namespace hotconf {
namespace {

using Location = decltype(SourceSpec::location);

// Each of these adds the options that only its kind has to `keys`.
using KnownKeys = std::vector<std::string_view>;

Location ReadLocal(const Reader& source, bool directory, const std::filesystem::path& base,
                   KnownKeys& keys) {
  FileOptions options{.path = source.Required(directory ? "directory" : "file").Path(base),
                      .directory = directory,
                      .recursive = source["recursive"].Bool()};
  if (directory) keys.emplace_back("recursive");
  const auto read_time = [&](std::string_view key, Duration& time) {
    keys.push_back(key);
    time = source[key].PositiveTime(time);
  };
  read_time("rescanInterval", options.timing.rescan_interval);
  read_time("pollInterval", options.timing.poll_interval);
  read_time("confirmDelay", options.timing.confirm_delay);
  read_time("writeTimeout", options.timing.write_timeout);
  return options;
}

Location ReadInCluster(const Reader& place, ObjectKind kind) {
  place.Only({"name", "selector", "namespace"});
  const kube::ObjectSourceOptions options{kind, place["name"].Text(), place["selector"].Text(),
                                          place["namespace"].Text()};
  const auto report = [&](std::string_view key, const auto& checked) {
    if (!checked.ok()) place[key].Fail(checked.error().message);
  };
  if (options.name.empty() == options.selector.empty()) {
    place.Fail("needs either a name or a selector, as in {name: app}");
  } else if (options.name.empty()) {
    report("selector", Selector::Parse(options.selector));
  } else {
    report("name", CheckDnsSubdomain(options.name));
  }
  if (options.ns == "*" && !options.name.empty()) {
    place["namespace"].Fail("can be \"*\" only with a selector");
  } else if (!options.ns.empty() && options.ns != "*") {
    report("namespace", CheckDnsLabel(options.ns));
  }
  return options;
}

Location ReadLocation(const Reader& source, ObjectKind kind, const std::filesystem::path& base,
                      KnownKeys& keys) {
  const Reader place = source[KindName(kind)];
  switch (kind) {
    case ObjectKind::kConfigMap:
    case ObjectKind::kSecret:
      return ReadInCluster(place, kind);
    case ObjectKind::kUrl:
      keys.insert(keys.end(), {"interval", "timeout", "caFile", "tokenFile"});
      return ReadUrlOptions(source, base);
    case ObjectKind::kEnv:
      place.Only({"prefix"});
      if (place["prefix"].Text().empty()) place.Fail("needs a prefix, as in {prefix: APP_}");
      return EnvOptions{place["prefix"].Text()};
    case ObjectKind::kFile:
    case ObjectKind::kDirectory:
      break;
  }
  return ReadLocal(source, kind == ObjectKind::kDirectory, base, keys);
}

SourceSpec ReadSource(const Reader& source, const std::filesystem::path& base) {
  KnownKeys keys = {"file",    "directory", "configMap", "secret",      "url",    "env",
                    "name",    "optional",  "keys",      "keyTemplate", "gunzip", "sensitive",
                    "control", "onInvalid", "trigger",   "settle",      "when",   "rollout"};
  std::vector<ObjectKind> kinds;
  for (const Node& member : source.node().children) {
    if (const std::optional<ObjectKind> kind = KindNamed(member.name)) kinds.push_back(*kind);
  }
  SourceSpec spec;
  if (kinds.size() == 1) {
    spec.location = ReadLocation(source, kinds.front(), base, keys);
  } else {
    source.Fail("needs exactly one of file, directory, configMap, secret, url and env");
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
  spec.optional = source["optional"].Bool();
  spec.isolate =
      source["onInvalid"].OneOf({"reject", "isolate"}, shared ? "isolate" : "reject") == "isolate";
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

ObjectKind SourceSpec::kind() const {
  if (local() != nullptr) return local()->directory ? ObjectKind::kDirectory : ObjectKind::kFile;
  if (in_cluster() != nullptr) return in_cluster()->kind;
  return std::holds_alternative<UrlOptions>(location) ? ObjectKind::kUrl : ObjectKind::kEnv;
}

std::string SourceSpec::Describe() const {
  if (local() != nullptr) return local()->path;
  if (const auto* url = std::get_if<UrlOptions>(&location)) return net::DisplayUrl(url->url);
  if (const auto* objects = in_cluster()) {
    const std::string name = objects->name.empty() ? "[" + objects->selector + "]" : objects->name;
    return ObjectId{kind(), objects->ns, name}.ToString();
  }
  return ObjectId{.kind = kind(), .name = std::get<EnvOptions>(location).prefix}.ToString();
}

std::string SourceSpec::Identity() const {
  Digest digest;
  digest.Add(name()).Add(KindName(kind())).Add(Describe()).Add(layer.key_template);
  digest.Add(fmt::format("{:d}{:d}{:d}", layer.gunzip, layer.sensitive, layer.control));
  for (const std::string& glob : layer.keys) digest.Add(glob);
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
    const std::string& name = specs.emplace_back(ReadSource(source, base)).name();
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
    specs.push_back({FileOptions{path, std::filesystem::is_directory(path, missing)}});
  }
  NameTheUnnamed(specs);
  return specs;
}

std::optional<Error> ProblemOf(const SourceSpec& spec, const SourceState& state) {
  if (state.fault) return state.fault->In(spec.Describe());
  if (!state.missing || spec.optional) return std::nullopt;
  return Error{"does not exist; create it, or mark the source optional", ErrorCode::kNotFound,
               spec.Describe()};
}

std::unique_ptr<Source> OpenSource(const SourceSpec& spec, const Connections& connections,
                                   const Limits& limits, Source::OnChange on_change) {
  if (spec.local() != nullptr) {
    return OpenFileSource(connections.loop, *spec.local(), limits, std::move(on_change));
  }
  if (spec.in_cluster() != nullptr) {
    return kube::OpenObjectSource(*connections.kube, *spec.in_cluster(), std::move(on_change));
  }
  if (const auto* url = std::get_if<UrlOptions>(&spec.location)) {
    return OpenUrlSource(connections.loop, connections.http, *url, limits, std::move(on_change));
  }
  return OpenEnvSource(connections.loop, std::get<EnvOptions>(spec.location));
}

}  // namespace hotconf
