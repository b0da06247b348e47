#include "agent/roles/outputs/render/quoting.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::render {
namespace {

// Requires one whole UTF-8 character, of three bytes at most.
unsigned CodePoint(std::string_view character) {
  if (character.size() == 1) return character.front();
  unsigned point = character.front() & (character.size() == 2 ? 0x1f : 0x0f);
  for (const char byte : character.substr(1)) point = point << 6 | (byte & 0x3f);
  return point;
}

// A JSON string is a YAML one, but for the characters that YAML forbids or takes for line breaks.
std::string JsonStringAsYaml(const std::string& json) {
  static const RE2 kRunAndSpecial(
      R"((?s)(.*?)([\x7f-\x9f\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]))");
  re2::StringPiece rest(json);
  std::string yaml;
  for (std::string run, special; RE2::Consume(&rest, kRunAndSpecial, &run, &special);) {
    yaml += fmt::format("{}\\u{:04x}", run, CodePoint(special));
  }
  return yaml.append(rest.data(), rest.size());
}

std::string ShellWord(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

std::string EnvWord(std::string_view text) {
  std::string word = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '$' || c == '`') word += '\\';
    word += c;
  }
  return word + "\"";
}

}  // namespace

Result<std::string> Quoted(std::string_view text, Quoting quoting) {
  if (quoting == Quoting::kNone) return std::string(text);
  if (quoting == Quoting::kJson || quoting == Quoting::kYaml) {
    if (!IsUtf8(text)) return Error{"is not UTF-8 text, which is all that JSON and YAML can hold"};
    const std::string json = DumpJson(text);
    return quoting == Quoting::kJson ? json : JsonStringAsYaml(json);
  }
  if (text.find('\0') != std::string_view::npos) {
    return Error{"has a zero byte, which no variable or shell word can hold"};
  }
  return quoting == Quoting::kShell ? ShellWord(text) : EnvWord(text);
}

}  // namespace hotconf::render
