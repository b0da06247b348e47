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
  const bool sidecar =
      !EnvironmentVariable("LABEL").empty() && !EnvironmentVariable("FOLDER").empty();
  if (!words.empty() && !words.front().starts_with('-')) return nullptr;
  for (const std::string& word : words) {
    const auto knows = [name = FlagName(word)](const Command& tool) {
      return std::ranges::count(tool.flags, name, &Flag::names) > 0;
    };
    if (std::ranges::count_if(tools, knows) == 1) return &*std::ranges::find_if(tools, knows);
  }
  const bool plain = words.empty() || FlagName(words.front()) == "--print-config";
  return sidecar && plain ? &*std::ranges::find(tools, "k8s-sidecar", &Command::name) : nullptr;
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
      if (equals != std::string_view::npos) return Error{name + " takes no value"};
      given[name].emplace_back();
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
