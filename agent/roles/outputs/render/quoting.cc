#include "agent/roles/outputs/render/quoting.h"

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/yaml.h"

namespace hotconf::render {
namespace {

std::string ShellWord(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

}  // namespace

Result<std::string> Quoted(std::string_view text, Quoting quoting) {
  if (quoting == Quoting::kNone) return std::string(text);
  if (quoting == Quoting::kJson || quoting == Quoting::kYaml) {
    if (!IsUtf8(text)) return Error{kNotUtf8};
    return quoting == Quoting::kJson ? DumpJson(text) : YamlString(text);
  }
  if (text.find('\0') != std::string_view::npos) {
    return Error{"has a zero byte, which no shell word can hold"};
  }
  return ShellWord(text);
}

}  // namespace hotconf::render
