// A subcommand, described as data so that only one file needs the argument parser.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/json_fwd.h"
#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf {

enum class ExitCode { kOk = 0, kFailed = 1, kUsage = 2, kRestartNeeded = 3 };

struct Flag {
  // "--timeout" or "-c,--config"; without dashes, such as "PATH", a positional argument.
  std::string names;
  std::string value_name;  // "FILE". Empty for a switch.
  std::string help;
  bool required = false;
  bool repeated = false;
  std::vector<std::string> choices;  // If any, the only values allowed.
};

// "-o,--output": text or json.
Flag OutputFlag();

// What was typed, by each flag's last name: "--config", "PATH".
class Arguments {
 public:
  explicit Arguments(std::map<std::string, std::vector<std::string>, std::less<>> given)
      : given_(std::move(given)) {}

  bool Has(std::string_view flag) const { return given_.contains(flag); }
  std::string Text(std::string_view flag, std::string_view fallback = "") const;
  std::vector<std::string> All(std::string_view flag) const;
  // The errors of these name the flag.
  Result<uint64_t> Number(std::string_view flag, uint64_t fallback) const;
  Result<Duration> Time(std::string_view flag, Duration fallback) const;
  // Whether OutputFlag() asks for JSON.
  bool json() const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> given_;
};

struct Command {
  std::string name;     // One word, or a group and a word: "placement explain".
  std::string summary;  // One line.
  std::string details;  // Ends --help: what it does, an example, its exit codes.
  std::vector<Flag> flags;
  std::function<ExitCode(const Arguments&)> run;
};

// Prints each error on a line of standard error, and returns `code`.
ExitCode Fail(const Errors& errors, ExitCode code = ExitCode::kFailed);
inline ExitCode Fail(const Error& error, ExitCode code = ExitCode::kFailed) {
  return Fail(Errors{error}, code);
}
void PrintWarnings(const Errors& warnings);
void PrintJson(const Json& json);
// Aligned columns on standard output. Control characters in cells are escaped.
void PrintTable(const std::vector<std::vector<std::string>>& rows);

}  // namespace hotconf
