#include "agent/roles/outputs/role/settings.h"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/core/hash.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/formats/env_names.h"
#include "config/layer.h"

namespace hotconf::outputs {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kVariablesOutput = "environment";

mode_t ReadMode(const Reader& from, mode_t fallback, mode_t needed = S_IRUSR) {
  if (!from.present()) return fallback;
  const std::string text = from.Text();
  const std::string_view digits = Trim(text);
  // Kubernetes manifests write 0644 as 420. From 600 up, a number can only be meant as octal.
  const bool ambiguous = !from.node().quoted && digits < "6" && !digits.starts_with('0');
  const std::optional<mode_t> mode = ParseMode(digits);
  if (!mode || ambiguous) {
    from.Fail("must be octal permissions with a leading zero, such as 0640");
  } else if ((*mode & needed) != needed) {
    from.Fail(fmt::format("must include {:04o}, which hotconf needs to look after them", needed));
  }
  return mode.value_or(fallback);
}

// A number, or a name for `lookup`, which is getpwnam_r() or getgrnam_r().
template <typename Account, typename Id>
std::optional<Id> ReadAccount(const Reader& from, Id Account::*id,
                              int (*lookup)(const char*, Account*, char*, size_t, Account**)) {
  if (!from.present()) return std::nullopt;
  const std::string name = from.Text();
  if (ParseInt64(name).ok()) return static_cast<Id>(from.Int(0, 0, UINT32_MAX - 1));
  Account account{};
  Account* found = nullptr;
  std::vector<char> strings(kMiB);
  lookup(name.c_str(), &account, strings.data(), strings.size(), &found);
  if (found != nullptr) return account.*id;
  from.Fail(Quote(name) + " is not known on this machine; give its number");
  return std::nullopt;
}

// With links resolved as far as it exists.
fs::path RealPath(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(path, error);
  return error ? path : real;
}

// The way from `outer` down to `inner`: "." if they are the same, and empty if there is none.
fs::path WayDown(const fs::path& outer, const fs::path& inner) {
  const fs::path way = RealPath(inner).lexically_relative(RealPath(outer));
  return way.empty() || *way.begin() == ".." ? fs::path() : way;
}

folder::FolderOptions ReadFolder(const Reader& from, const PlanContext& context) {
  const std::string layout = from["layout"].OneOf({"linked", "plain", "overwrite"});
  folder::FolderOptions options{
      .path = from["directory"].Path(fs::absolute(context.base / ".")),
      .layout = layout == "plain"       ? folder::Layout::kPlain
                : layout == "overwrite" ? folder::Layout::kOverwrite
                                        : folder::Layout::kLinked,
      .access = {.folder_mode = ReadMode(from["directoryMode"], 0755, S_IRWXU),
                 .owner = ReadAccount(from["owner"], &passwd::pw_uid, getpwnam_r),
                 .group = ReadAccount(from["group"], &group::gr_gid, getgrnam_r)},
      .sync = from["sync"].Bool(true)};
  for (const PlanContext::SourceSummary& source : context.sources) {
    if (source.local.empty() || options.path.empty() || source.raw) continue;
    if (WayDown(source.local, options.path).empty() &&
        WayDown(options.path, source.local).empty()) {
      continue;
    }
    from["directory"].Fail(fmt::format(
        "overlaps the source {}, and hotconf never writes into what it watches; choose another "
        "folder, or leave `directory` out to only check and notify",
        source.local.native()));
  }
  return options;
}

Selection ReadSelection(const Reader& from, const PlanContext& context) {
  std::vector<std::string_view> known;
  for (const PlanContext::SourceSummary& source : context.sources) known.push_back(source.name);
  for (const Reader& source : from["sources"].Items()) {
    if (std::ranges::count(known, source.Text()) > 0) continue;
    source.Fail(fmt::format("no source has the name {}; the names are: {}", Quote(source.Text()),
                            fmt::join(known, ", ")));
  }
  for (const Reader& list : {from["keys"], from["sources"]}) {
    if (list.present() && list.Items().empty()) {
      list.Fail("picks nothing; leave it out to pick all");
    }
  }
  return {from["keys"].Texts(), from["sources"].Texts()};
}

render::FileFormat ReadFormat(const Reader& from) {
  render::FileFormat file{FormatNamed(from["format"].OneOf(kFormatNames)).value_or(Format::kJson)};
  if (file.format == Format::kJson || file.format == Format::kYaml) {
    from.Only({"file", "mode", "format", "nested"});
    file.nested = from["nested"].Bool();
    return file;
  }
  if (file.format != Format::kEnv) {
    from.Only({"file", "mode", "format", "nested"});
    file.nested = from["nested"].Bool(true);
    if (!file.nested) from["nested"].Fail("can be false only for json and yaml");
    return file;
  }
  from.Only({"file", "mode", "format", "prefix", "uppercase"});
  file.names = {from["prefix"].Text(), from["uppercase"].Bool(true)};
  const std::string& prefix = file.names.prefix;
  if (!prefix.empty() && !IsEnvName(prefix)) {
    from["prefix"].Fail("must be letters, digits and _, and not start with a digit");
  }
  return file;
}

template <typename Template>
Result<void> TakeRecipe(Result<Template> parsed, RenderedFile& file) {
  if (!parsed.ok()) return parsed.error();
  file.recipe = *std::move(parsed);
  return {};
}

Result<void> ReadTemplate(RenderedFile& file, bool go, const Limits& limits) {
  const Result<std::string> text = ReadFile(file.template_path, limits.entry_bytes);
  if (!text.ok()) return text.error();
  if (IsBlank(*text)) {
    return Error{fmt::format("is empty; if that is meant, write a comment in it, as {}",
                             go ? "{{/**/}}" : "{{! }}")};
  }
  file.template_hash = Sha256(*text);
  if (!go) return TakeRecipe(render::Template::Parse(*text, limits), file);
  return TakeRecipe(
      go_template::Template::Parse(file.template_path.filename().native(), *text, limits), file);
}

void ReadEach(const Reader& from, RenderedFile& file) {
  file.each = from["each"].Text();
  const bool has_key = file.name.find(kKeyPlaceholder) != std::string::npos;
  if (from["each"].present() && file.each.empty()) {
    from["each"].Fail("must name a mapping");
  } else if (has_key != from["each"].present()) {
    from["file"].Fail(has_key ? "has {key}, which needs `each`"
                              : "needs {key}, so that each member has a file of its own");
  }
}

std::string ReadFileName(const Reader& from) {
  std::string name = from.Text();
  if (const Result<void> checked = folder::CheckName(name); !checked.ok() && from.present()) {
    from.Fail("cannot name a file in the folder: " + checked.error().message);
  }
  return name;
}

std::vector<Item> ReadItems(const Reader& list) {
  std::vector<Item> items;
  for (const Reader& from : list.Items()) {
    from.Only({"key", "path", "mode", "optional"});
    Item item{.key = from.Required("key").Text(),
              .path = ReadFileName(from.Required("path")),
              .optional = from["optional"].Bool()};
    if (from["mode"].present()) item.mode = ReadMode(from["mode"], 0);
    if (std::ranges::count(items, item.path, &Item::path) > 0) {
      from["path"].Fail(Quote(item.path) + " is the path of an earlier item");
    }
    items.push_back(std::move(item));
  }
  return items;
}

RenderedFile ReadRendered(const Reader& from, const PlanContext& context) {
  RenderedFile file{.name = ReadFileName(from.Required("file"))};
  if (from["mode"].present()) file.mode = ReadMode(from["mode"], 0);
  const auto present = [&from](const char* key) { return from[key].present(); };
  if (std::ranges::count_if(std::array{"format", "template", "goTemplate"}, present) != 1) {
    from.Only({"file", "mode", "format", "nested", "prefix", "uppercase", "template", "goTemplate",
               "each"});
    from.Fail("needs exactly one of: format, template, goTemplate");
    return file;
  }
  if (present("format")) {
    file.recipe = ReadFormat(from);
    return file;
  }
  const bool go = present("goTemplate");
  if (go) {
    from.Only({"file", "mode", "goTemplate", "each"});
    ReadEach(from, file);
  } else {
    from.Only({"file", "mode", "template"});
  }
  const Reader path = from[go ? "goTemplate" : "template"];
  file.template_path = path.Path(context.base);
  if (const Result<void> read = ReadTemplate(file, go, context.limits); !read.ok()) {
    path.Fail(read.error().In(file.template_path.native()).ToString());
  }
  return file;
}

void ReadFiles(const Reader& from, const PlanContext& context, Settings& settings) {
  if (!from["directory"].present()) {
    for (const char* key :
         {"layout", "mode", "secretMode", "directoryMode", "owner", "group", "sync", "render",
          "copy", "expandEnv", "keepUnset", "refuse", "items", "stripPrefix"}) {
      if (from[key].present()) from[key].Fail("needs the output to have a `directory`");
    }
    return;
  }
  settings.folder = ReadFolder(from, context);
  if (from["mode"].present()) settings.mode = ReadMode(from["mode"], 0);
  if (from["secretMode"].present()) settings.secret_mode = ReadMode(from["secretMode"], 0);
  for (const Reader& item : from["render"].Items()) {
    settings.rendered.push_back(ReadRendered(item, context));
  }
  settings.expand_env = from["expandEnv"].Bool();
  settings.keep_unset = from["keepUnset"].Bool();
  if (settings.keep_unset && !settings.expand_env) from["keepUnset"].Fail("needs `expandEnv`");
  for (const PlanContext::SourceSummary& source : context.sources) {
    if (!source.raw || source.watch_only) continue;
    const fs::path place = RealPath(source.local.parent_path()) / source.local.filename();
    for (const fs::path& file : {place, RealPath(place)}) {
      const fs::path way = file.lexically_relative(RealPath(settings.folder->path));
      if (!way.empty() && *way.begin() != "..") settings.source_files.insert(way);
    }
  }
  settings.refusals = from["refuse"].TextMap();
  settings.items = ReadItems(from["items"]);
  settings.strip_prefix = from["stripPrefix"].Text();
  settings.copy = from["copy"].Texts();
  if (from["copy"].present() && settings.rendered.empty()) {
    from["copy"].Fail("needs `render`; without that, `keys` picks the files");
  }
}

void ReadCalls(const Reader& from, const PlanContext& context, Settings& settings) {
  const action::Surroundings around{context.base, settings.folder.has_value(),
                                    context.has_kubernetes, context.child};
  if (from["check"].present()) settings.check = action::ReadCheck(from["check"], around);
  if (from["restart"].present()) settings.restart = action::ReadRestart(from["restart"], around);
  settings.notify = action::ReadNotify(from["notify"], around);
  settings.notify_in_order = from["notifyInOrder"].Bool();
  if (from["verify"].present())
    settings.verify = action::ReadVerify(from["verify"], around, settings.notify);
  if (!settings.verify && settings.folder &&
      context.child.presence == child::Options::Presence::kPresent) {
    settings.verify = action::ChildTrial(context.child);
  }
  // So that changes which come together cost one restart.
  if (settings.restarts_child()) settings.pace.eager = from["gather"]["eager"].Bool(false);
  if (settings.check) settings.pace.recheck = settings.check->retry_after;
  if (settings.uses_mark() && !settings.folder)
    from["verify"].Fail("{mark} needs the output to have a `directory`");
  if (!settings.folder && !settings.check && !settings.restart && !settings.verify &&
      !from["notify"].present()) {
    from.Fail("would do nothing; give it a `directory`, or something to check or notify");
  }
}

delivery::Pace ReadPace(const Reader& from) {
  const delivery::Pace usual;
  from["gather"].Only({"quiet", "maxDelay", "eager"});
  from["repair"].Only({"after", "every"});
  const Duration quiet = from["gather"]["quiet"].Time(usual.quiet);
  return {.quiet = quiet,
          .max_delay = from["gather"]["maxDelay"].Time(std::max(usual.max_delay, quiet)),
          .eager = from["gather"]["eager"].Bool(usual.eager),
          .linger = from["linger"].Time(usual.linger),
          .repair_after = from["repair"]["after"].PositiveTime(usual.repair_after),
          .repair_every = from["repair"]["every"].PositiveTime(usual.repair_every),
          .write_retry = from["writeRetry"].PositiveTime(usual.write_retry)};
}

// What depends on the sources that it takes.
void Relate(Settings& settings, const PlanContext& context) {
  const Selection& selection = settings.selection;
  Digest content;
  std::set<std::string> local;
  for (const PlanContext::SourceSummary& source : context.sources) {
    if (!selection.sources.empty() && std::ranges::count(selection.sources, source.name) == 0)
      continue;
    settings.taken.insert(source.name);
    if (source.watch_only) settings.watched.insert(source.name);
    if (!source.watch_only) content.Add(source.place);
    if (!source.allow_empty) settings.guarded.insert(source.name);
    if (source.served) settings.traced.insert(source.name);
    if (!source.local.empty() && !source.watch_only && !source.allow_empty)
      local.insert(source.name);
    if (source.isolate) settings.isolated.insert(source.name);
    if (!settings.variables && (settings.folder ? source.watch_only : !source.local.empty()))
      settings.read_directly.insert(source.name);
  }
  if (!settings.folder) return;
  if (settings.taken.size() > settings.watched.size() + 1) settings.traced.merge(local);
  content.Add(Join(selection.keys, "\n")).Add(Join(settings.copy, "\n"));
  for (const RenderedFile& file : settings.rendered) content.Add(file.name);
  const auto brief = [](const Digest& digest) { return Sha256(digest.Finish()).substr(0, 16); };
  settings.folder->writer = {
      context.file.empty() ? "" : brief(Digest().Add(context.file.native()).Add(settings.name)),
      brief(content)};
  settings.folder->verifies = settings.verify.has_value();
  settings.folder->may_undo = settings.verify || settings.check;
  settings.folder->gated = settings.folder->may_undo || settings.restart;
}

void RefuseRolloutAheadOfWaves(const Reader& from, const PlanContext& context,
                               const Settings& settings) {
  if (!settings.restart ||
      !std::holds_alternative<action::RolloutAction>(settings.restart->action.what))
    return;
  for (const PlanContext::SourceSummary& source : context.sources) {
    if (source.waves < 2 || !settings.taken.contains(source.name)) continue;
    from["restart"]["rollout"].Fail(fmt::format(
        "would replace every pod of the workload as soon as the first wave takes a change of the "
        "source {}, which has {} waves; restart only this node's program with `restart: {{exec: "
        "...}}`, leave that source out of the output's `sources`, or remove the source's `rollout`",
        Quote(source.name), source.waves));
  }
}

Settings ReadOne(const Reader& from, const PlanContext& context, size_t index) {
  from.Only({"name",      "directory",  "layout",      "keys",          "sources", "render",
             "copy",      "mode",       "secretMode",  "directoryMode", "owner",   "group",
             "sync",      "check",      "notify",      "notifyInOrder", "gather",  "restart",
             "verify",    "writeRetry", "stopTimeout", "repair",        "linger",  "expandEnv",
             "keepUnset", "refuse",     "items",       "stripPrefix"});
  Settings settings{.as_written = ToJsonText(from.node()),
                    .selection = ReadSelection(from, context),
                    .pace = ReadPace(from)};
  ReadFiles(from, context, settings);
  ReadCalls(from, context, settings);
  settings.name = from["name"].Text(settings.folder ? settings.folder->path.native()
                                                    : fmt::format("outputs[{}]", index));
  if (settings.name.empty()) from["name"].Fail("must not be empty");
  settings.stop_timeout = from["stopTimeout"].Time(settings.stop_timeout);
  Relate(settings, context);
  RefuseRolloutAheadOfWaves(from, context, settings);
  return settings;
}

Settings VariablesOutput(const PlanContext& context) {
  Settings settings{.name = std::string(kVariablesOutput),
                    .variables = context.child.variables,
                    .restart = action::ChildRestart(context.child),
                    .verify = action::ChildTrial(context.child),
                    .pace = {.eager = false}};
  Relate(settings, context);
  return settings;
}

// Notes, in each of the two, whether the other's folder lies within its own.
void Separate(Settings& earlier, Settings& later, const Reader& from) {
  if (earlier.folder && later.folder) {
    const fs::path down = WayDown(earlier.folder->path, later.folder->path);
    const fs::path up = WayDown(later.folder->path, earlier.folder->path);
    if (down == ".") return from["directory"].Fail("belongs to an earlier output");
    if (!down.empty()) earlier.others_folders.insert(down);
    if (!up.empty()) later.others_folders.insert(up);
  }
  if (earlier.name == later.name) from["name"].Fail("belongs to an earlier output");
}

}  // namespace

std::string Settings::PathOf(const std::string& key) const {
  const auto item = std::ranges::find(items, key, &Item::key);
  if (item != items.end()) return item->path;
  return key.substr(key.starts_with(strip_prefix) ? strip_prefix.size() : 0);
}

bool Settings::RunsAs(const Settings& other) const {
  // A successor would have no way back, as variables are kept nowhere else.
  if (variables && other.variables) return true;
  return name == other.name && as_written == other.as_written && taken == other.taken &&
         read_directly == other.read_directly && guarded == other.guarded &&
         traced == other.traced && watched == other.watched &&
         (!folder || folder->writer == other.folder.value().writer);
}

bool Settings::tells_child() const {
  return restarts_child() ||
         std::ranges::any_of(notify, &action::Action::ForChild, &action::Target::action);
}

bool Selection::AllowsKey(std::string_view key) const {
  return keys.empty() || MatchesAnyGlob(keys, key);
}

bool Selection::AllowsSource(const Entry& entry) const {
  return sources.empty() || std::ranges::count(sources, entry.origin->source) > 0;
}

bool Selection::Sees(const Value& value) const {
  return AllowsKey(value.key) && (!value.entry || AllowsSource(*value.entry));
}

bool Selection::Picks(const Value& value) const {
  return Sees(value) && !value.form.is_empty_mapping() &&
         (value.entry || (!keys.empty() && sources.empty()));
}

std::vector<SettingsPtr> ReadSettings(const Reader& section, const PlanContext& context) {
  std::vector<std::shared_ptr<Settings>> all;
  for (const Reader& item : section.Items()) {
    auto settings = std::make_shared<Settings>(ReadOne(item, context, all.size()));
    for (const auto& earlier : all) Separate(*earlier, *settings, item);
    if (context.child.variables && settings->name == kVariablesOutput) {
      item["name"].Fail("belongs to the variables of --env");
    }
    all.push_back(std::move(settings));
  }
  if (context.child.variables) all.push_back(std::make_shared<Settings>(VariablesOutput(context)));
  return {all.begin(), all.end()};
}

}  // namespace hotconf::outputs
