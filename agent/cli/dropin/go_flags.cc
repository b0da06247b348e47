#include <fmt/core.h>

#include <algorithm>

#include "agent/cli/dropin/dropin.h"
#include "base/core/host.h"
#include "base/core/text.h"

namespace hotconf::dropin {
namespace {

// With two dashes. Empty if the word is no flag.
std::string FlagName(std::string_view word) {
  if (!word.starts_with('-')) return "";
  word.remove_prefix(word.starts_with("--") ? 2 : 1);
  if (word.empty()) return "";
  return word == "h" ? "--help" : "--" + std::string(word.substr(0, word.find('=')));
}

Error UnknownFlag(const std::string& name, const std::vector<Flag>& flags) {
  std::vector<std::string_view> names;
  names.reserve(flags.size());
  for (const Flag& flag : flags) names.emplace_back(flag.names);
  return {fmt::format("{} is not supported; the nearest flag is {}", name, Nearest(name, names))};
}

}  // namespace

const Command* Recognise(const std::vector<Command>& tools, std::span<const std::string> words) {
  if (!words.empty() && !words.front().starts_with('-')) return nullptr;
  const auto named = [&tools](std::string_view name) {
    return &*std::ranges::find(tools, name, &Command::name);
  };
  const Command* sharing = nullptr;  // The first tool that knows a flag which Reloader has too.
  bool logs = false;
  for (const std::string& word : words) {
    const std::string name = FlagName(word);
    const auto knows = [&name](const Command& tool) {
      return std::ranges::count(tool.flags, name, &Flag::names) > 0;
    };
    const auto first = std::ranges::find_if(tools, knows);
    if (std::ranges::count_if(tools, knows) == 1) return &*first;
    if (!knows(*named("reloader"))) continue;
    if (sharing == nullptr) sharing = &*first;
    logs = logs || name.starts_with("--log-");
  }
  // Its chart may pass no more than a log level, with which the others would have nothing to do.
  const bool reloader = !EnvironmentVariable("RELOADER_NAMESPACE").empty();
  if (logs || (reloader && (words.empty() || sharing != nullptr))) return named("reloader");
  if (sharing != nullptr) return sharing;
  const bool sidecar =
      !EnvironmentVariable("LABEL").empty() && !EnvironmentVariable("FOLDER").empty();
  const bool plain = words.empty() || FlagName(words.front()) == "--print-config";
  return sidecar && plain ? named("k8s-sidecar") : nullptr;
}

Result<Arguments> ParseGoFlags(std::span<const std::string> words, const std::vector<Flag>& flags) {
  std::map<std::string, std::vector<std::string>, std::less<>> given;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = words[at];
    const std::string name = FlagName(word);
    if (name.empty()) {
      if (word != "--") given[kStrayWords].push_back(std::to_string(at + 1));
      continue;
    }
    const size_t equals = word.find('=');
    const auto flag = std::ranges::find(flags, name, &Flag::names);
    if (flag == flags.end() && name != "--help" && name != "--version") {
      return UnknownFlag(name, flags);
    }
    if (flag == flags.end() || flag->value_name.empty()) {
      const bool valued = equals != std::string_view::npos;
      if (valued && (flag == flags.end() || flag->choices.empty())) {
        return Error{name + " takes no value"};
      }
      given[name].emplace_back(valued ? word.substr(equals + 1) : "");
    } else if (equals != std::string_view::npos) {
      given[name].emplace_back(word.substr(equals + 1));
    } else if (++at < words.size()) {
      given[name].push_back(words[at]);
    } else {
      return Error{name + " needs a value"};
    }
  }
  return Arguments(std::move(given));
}

}  // namespace hotconf::dropin
