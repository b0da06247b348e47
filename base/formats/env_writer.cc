// NAME="value" lines, which a POSIX shell and systemd's EnvironmentFile= read alike.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/core/text.h"
#include "base/document/encoding.h"
#include "base/formats/env_names.h"
#include "base/formats/writers.h"

namespace hotconf {
namespace {

// U+FDD0 to U+FDEF, and the last two code points of each plane. `text` must be UTF-8.
bool HasNoncharacter(std::string_view text) {
  return std::ranges::any_of(CodePoints(text), [](char32_t point) {
    return (point >= 0xfdd0 && point <= 0xfdef) || (point & 0xfffe) == 0xfffe;
  });
}

}  // namespace

std::string EnvName(std::string_view key, const EnvNames& names) {
  std::string name = names.prefix;
  for (const char c : key) {
    if (c >= 'a' && c <= 'z') {
      name += names.uppercase ? static_cast<char>(c - 'a' + 'A') : c;
    } else {
      name += (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ? c : '_';
    }
  }
  return name;
}

bool IsEnvName(std::string_view name) {
  return !name.empty() && !(name.front() >= '0' && name.front() <= '9') &&
         EnvName(name, {.uppercase = false}) == name;
}

Result<std::string> EnvWord(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    return Error{"has a zero byte, which no variable or shell word can hold"};
  }
  if (!IsUtf8(text) || HasNoncharacter(text)) {
    return Error{"is not UTF-8 text, for which systemd would refuse the whole file"};
  }
  return ShellQuoted(text);
}

std::string WriteEnv(const Node& root, const EnvNames& names, Errors& errors) {
  std::string file;
  std::map<std::string, std::string> keys;  // By variable.
  for (const auto& [key, leaf] : LeavesOf(root)) {
    const std::string name = EnvName(key, names);
    const Result<std::string> word = EnvWord(leaf->is_list() ? ToJsonText(*leaf) : leaf->text);
    std::string fault;
    if (const auto [other, fresh] = keys.emplace(name, key); !fresh) {
      fault = fmt::format("would be the variable {}, and so would {}", name, Quote(other->second));
    } else if (!IsEnvName(name)) {
      fault = "cannot name a variable unless the file has a `prefix`";
    } else if (!word.ok()) {
      fault = word.error().message;
    } else {
      file += fmt::format("{}={}\n", name, *word);
    }
    if (!fault.empty()) errors.push_back({.message = std::move(fault), .key = key});
  }
  return file;
}

}  // namespace hotconf
