// The only file that uses the argument parser.
#include "agent/cli/commands/program.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/kubectl_plugin.h"
#include "agent/cli/commands/manual.h"
#include "agent/cli/dropin/dropin.h"
#include "agent/cli/fleet/rollout_commands.h"
#include "agent/cli/inject/commands.h"
#include "agent/cli/rbac/command.h"
#include "agent/host/version/build_info.h"
#include "base/core/text.h"

namespace hotconf {
namespace {

constexpr const char* kProgramSummary =
    "hotconf puts a configuration change in force in milliseconds, whole or not at all,\n"
    "and says what it could not apply.\n";
constexpr const char* kProgramDetails = R"(To begin:
  hotconf check app.yaml     is this valid?
  hotconf run app.yaml       watch it; then, in another terminal:
  hotconf get                what is in force?
  hotconf status             is anything rejected, stale or held for a restart?

`hotconf COMMAND --help` explains each command.
Exit codes: 0 fine, 1 invalid or failed, 2 wrong usage, 3 valid but a restart is needed.)";

std::vector<Command> AllCommands(const std::vector<Feature>& features) {
  std::vector<Command> commands = {RunCommand(features), ExecCommand(features),
                                   CheckCommand(features), RenderCommand(features)};
  const auto add = [&commands](const std::vector<Command>& more) {
    commands.insert(commands.end(), more.begin(), more.end());
  };
  add(InspectCommands());
  add(SteerCommands());
  add({WaitCommand(features)});
  add(fleet::RolloutCommands(features));
  for (const Feature& feature : features) add(feature.commands);
  add({inject::InjectCommand(features), rbac::RbacCommand(features),
       inject::PrefillCommand(features), inject::SelfCopyCommand()});
  add(dropin::Commands(features));
  add({VersionCommand()});
  AddManualCommands(commands);
  return commands;
}

void AddFlag(CLI::App& parser, const Flag& flag) {
  if (flag.value_name.empty() && flag.names.starts_with('-')) {
    parser.add_flag(flag.names)->description(flag.help);
    return;
  }
  CLI::Option* option = parser.add_option(flag.names)->description(flag.help);
  option->type_name(flag.names.starts_with('-') ? flag.value_name : "")->required(flag.required);
  if (flag.repeated) {
    option->take_all();
    if (!flag.names.starts_with('-')) option->expected(1, -1)->allow_extra_args();
  }
  if (!flag.choices.empty()) option->check(CLI::IsMember(flag.choices).description(""));
}

CLI::App* AddCommand(CLI::App& program, const Command& command) {
  const std::vector<std::string_view> words = Split(command.name, ' ');
  CLI::App* parent = &program;
  if (words.size() > 1) {
    const std::string group(words.front());
    const auto found = program.get_subcommands(
        [&group](const CLI::App* existing) { return existing->get_name() == group; });
    parent = found.empty() ? program.add_subcommand(group)->require_subcommand(1)->footer("")
                           : found.front();
    const std::string listed = parent->get_description();
    parent->description(found.empty()
                            ? fmt::format("{}: {}", words.back(), command.summary)
                            : fmt::format("{}\n{}: {}", listed, words.back(), command.summary));
  }
  CLI::App* parser = parent->add_subcommand(std::string(words.back()), command.summary);
  parser->footer(command.details);
  for (const Flag& flag : command.flags) AddFlag(*parser, flag);
  return parser;
}

// The parser would make a list of a word such as "[a,b]", so it never sees a program's words.
std::vector<std::string> TakeProgramWords(std::vector<std::string>& words,
                                          const std::vector<Command>& commands) {
  const auto command = std::ranges::find(commands, words.at(1), &Command::name);
  const auto dashes = std::ranges::find(words, "--");
  if (command == commands.end() || dashes == words.end() ||
      std::ranges::count(command->flags, kProgramWords, &Flag::names) == 0) {
    return {};
  }
  std::vector<std::string> taken(dashes + 1, words.end());
  words.erase(dashes, words.end());
  return taken;
}

Arguments ArgumentsOf(const CLI::App& parser, const Command& command,
                      std::vector<std::string> program_words) {
  std::map<std::string, std::vector<std::string>, std::less<>> given;
  for (const Flag& flag : command.flags) {
    const std::string name(Split(flag.names, ',').back());
    const CLI::Option* option = parser.get_option(name);
    if (option->count() > 0) given[name] = option->results();
  }
  // Words before the dashes are a mistake, which the command reports.
  if (given.erase(kProgramWords) == 0 && !program_words.empty()) {
    given[kProgramWords] = std::move(program_words);
  }
  return Arguments(std::move(given));
}

// The parser's own message for a mistyped command does not name it.
std::string UsageMistake(const CLI::App& program, const CLI::ParseError& error) {
  if (!program.get_subcommands().empty() || program.remaining().empty()) return error.what();
  const std::string word = program.remaining().front();
  std::vector<std::string_view> names;
  for (const CLI::App* command : program.get_subcommands({})) {
    names.emplace_back(command->get_name());
  }
  return fmt::format("there is no command {}; the nearest is {}", Quote(word),
                     Quote(Nearest(word, names)));
}

ExitCode ParseAndRun(const std::string& name, std::vector<std::string> words,
                     const std::vector<Command>& commands) {
  CLI::App program(kProgramSummary, name);
  program.require_subcommand(1);
  std::vector<const CLI::App*> parsers;
  parsers.reserve(commands.size());
  for (const Command& command : commands) parsers.push_back(AddCommand(program, command));
  program.footer(kProgramDetails);
  program.set_version_flag("--version", "hotconf " + BuildInfoLine());
  if (words.size() <= 1) {
    fmt::print(stderr, "{}", program.help());
    return ExitCode::kUsage;
  }
  const std::vector<std::string> program_words = TakeProgramWords(words, commands);
  try {
    program.parse(std::vector<std::string>(words.rbegin(), words.rend() - 1));  // Last first.
  } catch (const CLI::Success& asked) {
    program.exit(asked);
    return ExitCode::kOk;
  } catch (const CLI::ParseError& error) {
    return Fail(Error{UsageMistake(program, error) + "; see --help"}, ExitCode::kUsage);
  }
  const size_t chosen = std::ranges::find_if(parsers, &CLI::App::parsed) - parsers.begin();
  return commands.at(chosen).run(
      ArgumentsOf(*parsers.at(chosen), commands.at(chosen), program_words));
}

ExitCode RunDropIn(const Command& command, std::span<const std::string> words) {
  const Result<Arguments> arguments = dropin::ParseGoFlags(words, command.flags);
  if (!arguments.ok()) return Fail(arguments.error(), ExitCode::kUsage);
  if (arguments->Has("--help")) {
    CLI::App program(kProgramSummary, "hotconf");
    fmt::print("{}", AddCommand(program, command)->help("hotconf"));
  } else if (arguments->Has("--version")) {
    fmt::print("hotconf {}\n", BuildInfoLine());
  } else {
    return command.run(*arguments);
  }
  return ExitCode::kOk;
}

// A container that gives no arguments gets the image's, which name an agent file.
std::span<const std::string> OwnArguments(const std::vector<std::string>& words) {
  const std::vector<std::string> from_image = {"run", "-c", "/etc/hotconf/agent.yaml"};
  const auto given = std::span(words).subspan(words.empty() ? 0 : 1);
  std::error_code unknown;
  const bool own = !std::ranges::equal(given, from_image) ||
                   std::filesystem::exists(from_image.back(), unknown) || unknown;
  return own ? given : std::span<const std::string>();
}

// A drop-in is chosen by the program's own name, by the first word, or else by its flags or
// variables. It has its own syntax.
ExitCode Dispatch(int argc, char** argv, const std::vector<Feature>& features) {
  const std::vector<std::string> words(argv, argv + argc);
  const std::vector<Command> drop_ins = dropin::Commands(features);
  for (size_t at = 0; at < std::min<size_t>(words.size(), 2); ++at) {
    const std::string name =
        at == 0 ? std::filesystem::path(words[0]).filename().native() : words[at];
    const auto command = std::ranges::find(drop_ins, name, &Command::name);
    if (command != drop_ins.end()) return RunDropIn(*command, std::span(words).subspan(at + 1));
  }
  const std::span<const std::string> own = OwnArguments(words);
  if (const Command* tool = IsKubectlPlugin(words) ? nullptr : dropin::Recognise(drop_ins, own)) {
    return RunDropIn(*tool, own);
  }
  const std::vector<Command> commands = AllCommands(features);
  if (!IsKubectlPlugin(words)) return ParseAndRun("hotconf", words, commands);
  return ParseAndRun("kubectl hotconf", WithClusterFlagsLast(words), commands);
}

// A full disk must not pass for a short answer. A reader that has left, as `head` does, is no
// fault.
ExitCode FinishOutput(ExitCode code) {
  if (std::fflush(stdout) == 0 || errno == EPIPE) return code;
  return Fail(Error::FromErrno("cannot write to standard output", errno));
}

}  // namespace

int RunProgram(int argc, char** argv, const std::vector<Feature>& features) {
  std::signal(SIGPIPE, SIG_IGN);  // A peer that hangs up is an error on that connection alone.
  try {
    return static_cast<int>(FinishOutput(Dispatch(argc, argv, features)));
  } catch (const std::exception& error) {
    return static_cast<int>(Fail(Error{error.what()}));
  }
}

}  // namespace hotconf
