#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/role/command.h"

namespace hotconf::dropin {

// All that a translation may depend on.
struct Invocation {
  Arguments flags;
  std::map<std::string, std::string, std::less<>> variables;
  std::filesystem::path directory;  // Where relative paths start.
  mode_t umask = 022;
  std::function<bool(const std::filesystem::path&)> is_executable;
  // Its type and permissions, through links. 0 if it is not there.
  std::function<mode_t(const std::filesystem::path&)> mode_of;
  std::function<Result<std::string>(const std::filesystem::path&)> read_file;
  // A path at which this process can read that text for as long as it runs.
  std::function<Result<std::filesystem::path>(std::string_view)> file_with;
};

// Reads a tool's options by name: "--flag", or else a variable. An empty one counts as not given.
// A wrong one adds an error that names it and yields the fallback, so one pass finds every mistake.
class Options {
 public:
  // Both must outlive it.
  Options(const Invocation& invocation, Findings& findings)
      : invocation_(invocation), findings_(findings) {}

  // For what the original starts with, however wrong: the same, but with warnings for errors.
  Options Tolerant() const;

  const Invocation& invocation() const { return invocation_; }
  bool Has(std::string_view name) const { return !Text(name).empty(); }

  std::string Text(std::string_view name, std::string_view fallback = "") const;
  std::string Required(std::string_view name) const;
  // Of a flag that can be repeated.
  std::vector<std::string> All(std::string_view flag) const;
  // Its parts between commas, each once.
  std::vector<std::string> List(std::string_view name) const;
  // Takes any letter case, and gives that of `choices`. The first is the default.
  std::string OneOf(std::string_view name, std::initializer_list<std::string_view> choices) const;
  // Only "true", in any letter case, is true.
  bool Switch(std::string_view name) const;
  int64_t Int(std::string_view name, int64_t fallback, int64_t min, int64_t max) const;
  // Not negative. As a Go duration, which may start with weeks and days, and as a number of
  // seconds.
  Duration Time(std::string_view name, Duration fallback) const;
  Duration Seconds(std::string_view name, Duration fallback) const;
  // `text`, the value of `name`, as it can be sent. Empty, with a warning, if it is no URL.
  std::string Url(std::string_view name, std::string_view text) const;
  // Absolute, and without a final slash.
  std::filesystem::path Resolve(std::string_view path) const;

  void Fail(std::string_view name, std::string message) const;
  void Warn(std::string_view name, std::string message) const;
  // Warns, if it is given.
  void Ignore(std::string_view name, std::string_view why) const;

  template <typename T>
  void Check(std::string_view name, const Result<T>& result) const {
    if (!result.ok()) Fail(name, result.error().message);
  }

 private:
  const Invocation& invocation_;
  Findings& findings_;
  bool tolerant_ = false;
};

}  // namespace hotconf::dropin
