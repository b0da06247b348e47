// Each script finds its place, which is the words of a command typed so far ("", "placement" or
// "placement explain"), and offers what may follow there.
#include <fmt/core.h>

#include <map>

#include "agent/cli/commands/manual.h"
#include "base/core/text.h"

namespace hotconf {
namespace {

// By place: each word that may follow, and its summary.
using NextWords = std::map<std::string, std::map<std::string, std::string>>;

NextWords NextWordsOf(const std::vector<Command>& commands) {
  NextWords next;
  for (const Command& command : commands) {
    std::string place;
    for (const std::string_view word : Split(command.name, ' ')) {
      next[place].try_emplace(std::string(word), command.summary);
      place.append(place.empty() ? "" : " ").append(word);
    }
  }
  return next;
}

bool IsOption(const Flag& flag) { return flag.names.starts_with('-'); }
bool TakesValue(const Flag& flag) { return !IsOption(flag) || !flag.value_name.empty(); }

bool TakesPath(const Flag& flag) {
  const std::string& kind = IsOption(flag) ? flag.value_name : flag.names;
  return kind == "FILE" || kind == "PATH" || kind == "DIR" || kind == "SCHEMA";
}

std::string FishQuoted(std::string_view text) { return "'" + WithBackslashes(text, "\\'") + "'"; }

constexpr std::string_view kBashScript = R"sh(# Written by `hotconf completion bash`.
_hotconf() {{
  local place='' word words='' options='--help' paths=''
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  # Bash takes --flag=value for three words.
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $current == = ]] && current=''
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$place" in
      {groups}) place=${{place:+$place }}$word ;;
    esac
  done
  case "$place/$previous" in
{cases}  esac
  [[ $current == -* ]] && words=$options paths=''
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  [[ -z $paths ]] || compopt -o default
}}
complete -F _hotconf hotconf
)sh";

std::string BashValues(const Flag& flag) {
  return TakesPath(flag) ? "paths=1" : "words=" + ShellQuoted(Join(flag.choices, " "));
}

std::string BashCases(const Command& command) {
  std::string cases;
  std::string options = "--help";
  std::string positional;
  for (const Flag& flag : command.flags) {
    if (!IsOption(flag)) {
      positional = " " + BashValues(flag);
      continue;
    }
    for (const std::string_view name : Split(flag.names, ',')) {
      options.append(" ").append(name);
      if (!TakesValue(flag)) continue;
      cases += fmt::format("    \"{}/{}\") {} ;;\n", command.name, name, BashValues(flag));
    }
  }
  return fmt::format("{}    \"{}\"/*) options=\"{}\"{} ;;\n", cases, command.name, options,
                     positional);
}

constexpr std::string_view kZshScript = R"sh(#compdef hotconf
# Written by `hotconf completion zsh`.
_hotconf() {{
  local place=''
  local -a next
  while ((CURRENT > 2)); do
    case "$place" in
      {groups}) place=${{place:+$place }}$words[2] ;;
      *) break ;;
    esac
    shift words
    ((CURRENT--))
  done
  case "$place" in
{cases}  esac
}}
if [[ $funcstack[1] == _hotconf ]]; then _hotconf "$@"; else compdef _hotconf hotconf; fi
)sh";

std::string ZshSpecs(const Flag& flag) {
  const std::string choices = flag.choices.empty() ? " " : "(" + Join(flag.choices, " ") + ")";
  const std::string action = TakesPath(flag) ? "_files" : choices;
  const std::string_view many = flag.repeated ? "*" : "";
  if (!IsOption(flag)) return " " + ShellQuoted(fmt::format("{}:{}:{}", many, flag.names, action));
  std::string specs;
  for (const std::string_view name : Split(flag.names, ',')) {
    const bool joined = TakesValue(flag) && name.starts_with("--");
    std::string spec =
        fmt::format("{}{}{}[{}]", many, name, joined ? "=" : "", WithBackslashes(flag.help, "[]:"));
    if (TakesValue(flag)) {
      spec += fmt::format(":{}:{}", WithBackslashes(flag.value_name, ":"), action);
    }
    specs += " \\\n      " + ShellQuoted(spec);
  }
  return specs;
}

constexpr std::string_view kFishScript = R"sh(# Written by `hotconf completion fish`.
function __hotconf_at
    set -l place ''
    for word in (commandline -opc)[2..]
        contains -- $place {groups}; and set place (string trim -- "$place $word")
    end
    test "$place" = "$argv[1]"
end
complete -c hotconf -f
complete -c hotconf -l help -d 'Explain this command'
{cases})sh";

std::string FishOptions(const Flag& flag) {
  std::string options;
  if (IsOption(flag)) {
    for (const std::string_view name : Split(flag.names, ',')) {
      options += name.starts_with("--") ? fmt::format(" -l {}", name.substr(2))
                                        : fmt::format(" -o {}", name.substr(1));
    }
    if (TakesValue(flag)) options += " -r";
  }
  options += TakesPath(flag) ? " -F" : " -f";
  if (!flag.choices.empty()) options += " -a " + FishQuoted(Join(flag.choices, " "));
  return options + " -d " + FishQuoted(flag.help);
}

// The places at which another word of a command follows.
std::string Groups(const NextWords& next, std::string_view separator) {
  std::vector<std::string> places;
  for (const auto& [place, words] : next) places.push_back(ShellQuoted(place));
  return Join(places, separator);
}

}  // namespace

std::string BashCompletion(const std::vector<Command>& commands) {
  const NextWords next = NextWordsOf(commands);
  std::string cases;
  for (const auto& [place, words] : next) {
    std::string names;
    for (const auto& [word, summary] : words) names += " " + word;
    cases += fmt::format("    \"{}\"/*) words=\"{}\" ;;\n", place, Trim(names));
  }
  for (const Command& command : commands) cases += BashCases(command);
  return fmt::format(fmt::runtime(kBashScript), fmt::arg("groups", Groups(next, " | ")),
                     fmt::arg("cases", cases));
}

std::string ZshCompletion(const std::vector<Command>& commands) {
  const NextWords next = NextWordsOf(commands);
  std::string cases;
  for (const auto& [place, words] : next) {
    cases += fmt::format("    \"{}\") next=(\n", place);
    for (const auto& [word, summary] : words) {
      cases += fmt::format("      {}\n", ShellQuoted(fmt::format("{}:{}", word, summary)));
    }
    cases += "      ); _describe command next ;;\n";
  }
  for (const Command& command : commands) {
    cases += fmt::format("    \"{}\") _arguments '--help[Explain this command]'", command.name);
    for (const Flag& flag : command.flags) cases += ZshSpecs(flag);
    cases += " ;;\n";
  }
  return fmt::format(fmt::runtime(kZshScript), fmt::arg("groups", Groups(next, " | ")),
                     fmt::arg("cases", cases));
}

std::string FishCompletion(const std::vector<Command>& commands) {
  const NextWords next = NextWordsOf(commands);
  std::string cases;
  const auto add = [&cases](std::string_view place, std::string_view options) {
    cases += fmt::format("complete -c hotconf -n '__hotconf_at \"{}\"'{}\n", place, options);
  };
  for (const auto& [place, words] : next) {
    for (const auto& [word, summary] : words) {
      add(place, fmt::format(" -a {} -d {}", word, FishQuoted(summary)));
    }
  }
  for (const Command& command : commands) {
    for (const Flag& flag : command.flags) add(command.name, FishOptions(flag));
  }
  return fmt::format(fmt::runtime(kFishScript), fmt::arg("groups", Groups(next, " ")),
                     fmt::arg("cases", cases));
}

}  // namespace hotconf
