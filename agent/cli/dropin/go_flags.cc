#include <fmt/core.h>

#include <algorithm>

#include "agent/cli/dropin/dropin.h"
#include "base/core/text.h"

namespace hotconf::dropin {
namespace {

Error UnknownFlag(const std::string& name, const std::vector<Flag>& flags) {
  std::vector<std::string_view> names;
  names.reserve(flags.size());
  for (const Flag& flag : flags) names.emplace_back(flag.names);
  return {fmt::format("{} is not supported; the nearest flag is {}", name, Nearest(name, names))};
}

}  // namespace

Result<Arguments> ParseGoFlags(std::span<const std::string> words, const std::vector<Flag>& flags) {
  std::map<std::string, std::vector<std::string>, std::less<>> given;
  for (size_t at = 0; at < words.size(); ++at) {
    std::string_view word = words[at];
    if (word == "--" && at + 1 == words.size()) break;
    // The word is not repeated: it may be a URL with a password.
    if (!word.starts_with('-')) return Error{fmt::format("argument {} is not a flag", at + 1)};
    word.remove_prefix(word.starts_with("--") ? 2 : 1);
    const size_t equals = word.find('=');
    const std::string name = word == "h" ? "--help" : "--" + std::string(word.substr(0, equals));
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
