// The ways in which hotconf reaches another program. All come from the agent file, never from an
// entry.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/core/files.h"
#include "base/core/time.h"
#include "base/http_client/message.h"

namespace hotconf::action {

// In a command's arguments, stands for the folder with the files.
inline constexpr std::string_view kFolderTag = "{dir}";
// In a probe's arguments, URL or `contains`, stands for the content's mark.
inline constexpr std::string_view kMarkTag = "{mark}";

// Given in the agent file, or else in a file that is read for each call.
struct Credential {
  std::string text;
  std::filesystem::path file;

  bool empty() const { return text.empty() && file.empty(); }
};

struct HttpAction {
  net::Request request;
  Credential user;
  Credential password;
  // A file that cannot be read yields to the text, and nothing is sent unless both are there.
  bool credentials_optional = false;
  bool latin1 = false;  // The encoding that they are sent in.
  // Files and folders of CA certificates, of which any may be absent.
  std::vector<std::filesystem::path> authorities;
  std::filesystem::path bearer_token_file;
  std::map<std::string, std::filesystem::path> header_files;
  std::vector<int> statuses;  // None: any 2xx.
  std::string contains;       // Text that the body must have.
  bool follows_redirects = false;
  // The wait once credentials have been turned down several times, as more may lock the account.
  Duration after_unauthorized{};
};

struct SignalAction {
  int number = 0;
  std::filesystem::path pid_file;
  // Without a pid file, picks the processes. With one, guards against a stale number.
  std::string process;
  // A younger process that has no handler yet is left to finish starting: the signal would kill it.
  Duration grace = std::chrono::seconds(3);
  // Prometheus's /api/v1/status/runtimeinfo, which says how the reload went.
  std::optional<HttpAction> runtime_info;
  bool child = false;  // It goes to the program that `hotconf exec` runs.
};

// On that program.
enum class ChildAction { kRestart, kProbe };

struct ExecAction {
  std::vector<std::string> arguments;
  std::filesystem::path directory;
  bool may_start_daemon = false;
};

struct RolloutAction {
  std::string kind;  // Deployment, DaemonSet or StatefulSet.
  std::string ns;    // Empty: the agent's.
  std::string name;
  std::string annotation;  // Of the pod template.
};

struct Action {
  std::variant<HttpAction, SignalAction, ExecAction, RolloutAction, ChildAction> what;
  Duration timeout = std::chrono::seconds(30);
  // Whether a failure shows what the program said, with secrets masked, and how much of it.
  bool show_output = true;
  size_t output_bytes = 4 * kKiB;

  // Such as "POST http://127.0.0.1:9090/-/reload". Has no credential, query or argument.
  std::string Label() const;
  // Whether success means that the program has accepted it, and not just that it was sent.
  bool Answers() const;
  // Whether it has kMarkTag in what it sends, and in what it expects.
  bool SendsMark() const;
  bool ExpectsMark() const;
  // Whether it is for the program that `hotconf exec` runs.
  bool ForChild() const;
};

struct Outcome {
  enum class Kind {
    kAccepted,
    kRefused,      // The program answered, and not as expected.
    kUnanswered,   // A command timed out.
    kUnreachable,  // No connection, answer or process.
    kNotMade,      // hotconf could not try, which says nothing of the program.
  };

  Kind kind = Kind::kAccepted;
  std::string message;    // Why not. One line, with no secret.
  int status = 0;         // Of an HTTP answer.
  Duration pause{};       // The least wait before another attempt.
  bool needless = false;  // No call was made, as the program has started since the change.

  bool ok() const { return kind == Kind::kAccepted; }
};

}  // namespace hotconf::action
