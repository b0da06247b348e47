#include "agent/cli/commands/manual.h"

#include <fmt/core.h>

#include <map>
#include <memory>

#include "agent/host/version/build_info.h"
#include "base/core/text.h"

namespace hotconf {
namespace {

constexpr std::string_view kManOpening = R"(.nh
.ad l
.SH NAME
hotconf \- put configuration changes in force, whole or not at all
.SH SYNOPSIS
.B hotconf
.I COMMAND
.RI [ OPTION ]...\&
.RI [ ARGUMENT ]...
.SH DESCRIPTION
.B hotconf
watches files, folders, ConfigMaps, Secrets and URLs, and checks each change against a schema.
A valid change is put in force at once; an invalid one changes nothing, and is reported.
The agent file names the sources, and the roles that act on them.
.SH COMMANDS
)";

constexpr std::string_view kManClosing = R"(.SH EXIT STATUS
.TP
.B 0
Fine.
.TP
.B 1
Invalid or failed.
.TP
.B 2
Wrong usage.
.TP
.B 3
Valid, but a restart is needed.
.SH SIGNALS
.TP
.B SIGHUP
Read the agent file, the schema and every source again.
.TP
.BR SIGTERM ", " SIGINT
Finish the requests in flight, and exit.
.SH ENVIRONMENT
.TP
.B RUNTIME_DIRECTORY
The folder of the default admin socket.
.TP
.BR KUBECONFIG ", " NAMESPACE ", " NODE_NAME
Defaults for the agent file's
.B kubernetes
section.
.TP
.BR NOTIFY_SOCKET ", " WATCHDOG_USEC ", " WATCHDOG_PID
As in
.BR sd_notify (3).
.SH FILES
.TP
.I /etc/hotconf/agent.yaml
The agent file of
.BR hotconf.service .
.TP
.I /run/hotconf/admin.sock
Its admin socket.
.TP
.I /var/lib/hotconf
Its last good configuration and history.
.SH SEE ALSO
The full manual is in
.IR /usr/share/doc/hotconf .
)";

// Text as roff takes it literally, also at the start of a line.
std::string Roff(std::string_view text) {
  static const std::map<char, std::string_view> kEscapes = {
      {'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"}, {'`', "\\(ga"},
      {'"', "\\(dq"}, {'~', "\\(ti"}, {'^', "\\(ha"}};
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    const auto escape = kEscapes.find(c);
    escaped += escape == kEscapes.end() ? std::string_view(&c, 1) : escape->second;
  }
  return escaped;
}

std::string ManFlag(const Flag& flag) {
  std::vector<std::string> names;
  for (const std::string_view name : Split(flag.names, ',')) {
    names.push_back(fmt::format("\\f{}{}\\fR", name.starts_with('-') ? 'B' : 'I', Roff(name)));
  }
  std::string term = Join(names, ", ");
  if (flag.names.starts_with('-') && !flag.value_name.empty()) {
    term += fmt::format(" \\fI{}\\fR", Roff(flag.value_name));
  }
  return fmt::format(".TP\n{}{}{}\n{}\n", term, flag.repeated ? "..." : "",
                     flag.required ? " (required)" : "", Roff(flag.help));
}

// An indented line is an example, and keeps a line of its own. The rest is filled.
std::string ManDetails(std::string_view details) {
  if (details.empty()) return "";
  std::string text = ".PP\n";
  for (const std::string_view line : Split(details, '\n')) {
    if (line.empty()) {
      text += ".PP\n";
    } else {
      text += line.starts_with(' ') ? fmt::format(".RS 2\n{}\n.RE\n", Roff(Trim(line)))
                                    : Roff(line) + "\n";
    }
  }
  return text;
}

}  // namespace

std::string ManPage(const std::vector<Command>& commands) {
  const auto facts = BuildInfo();
  const std::map<std::string, std::string> build(facts.begin(), facts.end());
  std::string page = fmt::format(".TH HOTCONF 1 {} \"hotconf {}\" \"User Commands\"\n{}",
                                 build.at("date"), build.at("version"), kManOpening);
  for (const Command& command : commands) {
    page += fmt::format(".SS hotconf {}\n{}.\n", Roff(command.name), Roff(command.summary));
    for (const Flag& flag : command.flags) page += ManFlag(flag);
    page += ManDetails(command.details);
  }
  return page.append(kManClosing);
}

void AddManualCommands(std::vector<Command>& commands) {
  commands.push_back({.name = "completion",
                      .summary = "Print the completion script for a shell",
                      .details =
                          "An installed hotconf has these already. Otherwise, for this session:\n"
                          "  source <(hotconf completion bash)",
                      .flags = {{.names = "SHELL",
                                 .help = "bash, zsh or fish",
                                 .required = true,
                                 .choices = {"bash", "zsh", "fish"}}}});
  commands.push_back({.name = "manual",
                      .summary = "Print the man page, as roff",
                      .details = "Example:\n  hotconf manual | man -l -"});
  const auto all = std::make_shared<const std::vector<Command>>(commands);
  commands[commands.size() - 2].run = [all](const Arguments& arguments) {
    const std::map<std::string, decltype(&BashCompletion)> writers = {
        {"bash", BashCompletion}, {"zsh", ZshCompletion}, {"fish", FishCompletion}};
    fmt::print("{}", writers.at(arguments.Text("SHELL"))(*all));
    return ExitCode::kOk;
  };
  commands.back().run = [all](const Arguments&) {
    fmt::print("{}", ManPage(*all));
    return ExitCode::kOk;
  };
}

}  // namespace hotconf
