#include "agent/library/setup.h"

#include <algorithm>

#include "hotconf/error.h"

namespace hotconf::library {
namespace {

constexpr std::string_view kSettingsName = "ConfigOptions::settings";

EngineSettings ReadSettings(const Node& document, const std::vector<std::string>& paths,
                            Errors& errors) {
  const Reader root(document, errors);
  root.Only({"version", "sources", "schema", "kubernetes", "stateDir", "persistSecrets", "limits",
             "rollouts"});
  if (root["sources"].present() != paths.empty()) {
    errors.push_back(Error{"give either paths, or settings with `sources`"}.In("ConfigOptions"));
  }
  // Absolute, because a program may change its working directory later.
  const std::filesystem::path base = std::filesystem::current_path();
  std::vector<std::string> absolute = paths;
  for (std::string& path : absolute) path = base / path;
  return ReadEngineSettings(
      root, paths.empty() ? ReadSources(root["sources"], base) : SourcesAt(absolute), base, errors);
}

void ReadOwnSchema(const ConfigOptions& options, Schema& schema, Errors& errors) {
  Errors found;
  if (!options.schema.empty()) schema = LoadSchema(options.schema, "", found);
  if (!options.schema_text.empty()) schema = ParseSchema(options.schema_text, found);
  for (const Error& error : found) errors.push_back(error.In("ConfigOptions::schema_text"));
}

}  // namespace

EngineSettings SettingsOf(const ConfigOptions& options) {
  const Result<Node> document = ParseDocument(options.settings);
  if (!document.ok()) throw ConfigError(document.error().In(kSettingsName).ToString());
  Errors errors;
  EngineSettings settings = ReadSettings(*document, options.paths, errors);
  for (Error& error : errors) error = error.In(kSettingsName);

  const auto schemas = {!options.schema.empty(), !options.schema_text.empty(),
                        document->Find("schema") != nullptr};
  if (std::ranges::count(schemas, true) > 1) {
    errors.push_back(Error{"give only one schema"}.In("ConfigOptions"));
  }
  ReadOwnSchema(options, settings.schema, errors);
  if (const Result<void> named = CheckNodeName(settings); !named.ok())
    errors.push_back(named.error());
  if (!errors.empty()) throw ConfigError(ToString(errors));
  settings.engine.fleet.node = NodeName(settings);
  settings.engine.rules =
      std::make_shared<const Rules>(Rules{.schema = settings.schema, .limits = settings.limits});
  return settings;
}

Log::Sink SinkOf(const ConfigOptions& options) {
  if (!options.log) {
    return [out = Log::StandardError()](LogLevel level, std::string_view line) {
      if (level >= LogLevel::kWarn) out(level, line);
    };
  }
  return [log = options.log](LogLevel level, std::string_view line) {
    const int above_debug =
        static_cast<int>(std::min(level, LogLevel::kError)) - static_cast<int>(LogLevel::kDebug);
    log(static_cast<Severity>(above_debug), line);
  };
}

}  // namespace hotconf::library
