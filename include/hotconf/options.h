#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

using uv_loop_t = struct uv_loop_s;  // NOLINT(readability-identifier-naming): libuv's name

namespace hotconf {

enum class Severity { kDebug, kInfo, kWarning, kError };

// Relative paths start at the working directory. Members may be added, so name those that you set.
struct ConfigOptions {
  // YAML or JSON files, and folders with a file for each entry. Later ones win.
  std::vector<std::string> paths = {};
  // YAML with these keys of an agent file: version, sources, schema, kubernetes, stateDir,
  // persistSecrets, limits and rollouts. Give either `paths`, or `sources` here.
  std::string settings = {};

  // A schema file, or the text of one. Without any, entries are free text.
  std::string schema = {};
  std::string schema_text = {};

  // The loop to watch on. With none, the Config has a thread of its own.
  uv_loop_t* loop = nullptr;
  // How long Config's constructor waits for the first configuration. With zero it does not wait:
  // snapshots are empty until there is one, and Config::Status() says why.
  std::chrono::nanoseconds start_timeout = std::chrono::seconds(30);

  // Gets each line of the log, on any thread, and must not throw. With none, warnings and errors go
  // to standard error.
  std::function<void(Severity, std::string_view line)> log = {};
};

}  // namespace hotconf
