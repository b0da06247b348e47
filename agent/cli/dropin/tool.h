// Each tool is a translation of its options into an agent file. Pure; any thread.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "agent/cli/dropin/options.h"
#include "agent/host/admin/extras.h"
#include "agent/role/command.h"
#include "base/core/json.h"
#include "base/core/log.h"

namespace hotconf::dropin {

struct Translation {
  enum class Ending { kNever, kWritten, kCalled };

  Json agent_file = {{"version", 1}, {"sources", Json::array()}};
  // The rest is what an agent file does not say.
  Ending ending = Ending::kNever;
  bool remembers = false;  // It makes no call at its start, so it must know what it still owes.
  admin::Extras listener;
  LogFormat log_format = LogFormat::kText;
  LogLevel log_level = LogLevel::kInfo;
  std::map<std::string, std::string> variables;  // To add to the environment.
};

struct Tool {
  Command command;  // Without `run`.
  // The result is of no use if this adds an error.
  Translation (*translate)(const Options&);
};

Tool ConfigmapReload();
Tool PrometheusConfigReloader();
Tool K8sSidecar();

// What `tool` makes of the options, with what is common to all tools.
Translation Translate(const Tool& tool, const Options& options);

// A source that changes when the folder or file at `path` does. Its keys start with `name`.
Json WatchedSource(const Options& options, const std::filesystem::path& path,
                   const std::string& name);
// A request that trusts the authorities, and follows the redirects, that a Go program's would.
Json UrlTarget(const Options& options, const std::string& url);
// By the names of Go's and Python's loggers, in lower case.
LogLevel LevelNamed(std::string_view name);
// Without passwords, request bodies, or the parts of a URL that can hold a token.
Json WithoutSecrets(Json agent_file);

}  // namespace hotconf::dropin
