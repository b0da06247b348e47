// Actions as the agent file gives them. Mistakes are reported through the Reader.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "agent/child/options.h"
#include "agent/roles/action/action.h"
#include "base/document/reader.h"

namespace hotconf::action {

// What an action may rely on.
struct Surroundings {
  std::filesystem::path base;  // Where relative paths start and commands run.
  bool has_directory = false;
  bool has_kubernetes = false;
  child::Options child;
};

// An action, and how hard to try it.
struct Target {
  Action action;
  std::string id;        // Tells it from the output's other targets. May hold a credential.
  int64_t attempts = 0;  // For each change. 0: no limit.
  Duration first_retry = std::chrono::milliseconds(100);
  Duration longest_retry = std::chrono::seconds(5);
  bool on_start = true;
  bool blocking = true;  // Targets that follow in order wait for its retries too.
};

struct VerifyOptions {
  Action probe;
  Duration timeout = std::chrono::seconds(30);  // To come to succeed.
  Duration hold{};                              // To keep succeeding after that.
  Duration interval = std::chrono::milliseconds(500);
  Duration every = std::chrono::seconds(30);  // Once it has passed. Zero: never.
};

struct CheckOptions {
  Action action;
  Duration retry_after = std::chrono::minutes(1);  // Content that it refused. Zero: never.
};

// Whether it can be sent as an HTTP method just as it is.
bool IsMethod(std::string_view text);
// A name such as HUP or SIGHUP, in any letter case, or a number.
Result<int> ParseSignal(std::string_view text);

// What `restart: {child: true}` stands for.
Target ChildRestart(const child::Options& options);
// Stands in for `verify` under `hotconf exec`: the program has to outlive its trial.
VerifyOptions ChildTrial(const child::Options& options);

// A list of arguments, or a mapping with `exec`.
CheckOptions ReadCheck(const Reader& from, const Surroundings& surroundings);
// One target or a list, each with `url`, `signal` or `exec`.
std::vector<Target> ReadNotify(const Reader& from, const Surroundings& surroundings);
// With `exec`, `rollout` or `child`.
Target ReadRestart(const Reader& from, const Surroundings& surroundings);
// With `url` or `exec`. `targets` are those that it follows.
VerifyOptions ReadVerify(const Reader& from, const Surroundings& surroundings,
                         const std::vector<Target>& targets);

}  // namespace hotconf::action
