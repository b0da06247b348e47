#include "agent/roles/outputs/render/formats.h"

#include <fmt/core.h>

#include <cctype>
#include <map>
#include <vector>

#include "agent/roles/outputs/render/quoting.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/yaml.h"
#include "config/fault.h"

namespace hotconf::render {
namespace {

Json TypedValue(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value.parsed)) return *flag;
  if (const auto* whole = std::get_if<int64_t>(&value.parsed)) return *whole;
  if (const auto* real = std::get_if<double>(&value.parsed)) return *real;
  return value.text();
}

Json Mapping(std::span<const ValuePtr> values, Errors& errors) {
  Json mapping = Json::object();
  for (const ValuePtr& value : values) {
    if (IsUtf8(value->key) && IsUtf8(value->text())) {
      mapping[value->key] = TypedValue(*value);
    } else {
      errors.push_back(FaultIn(*value, kNotUtf8));
    }
  }
  return mapping;
}

std::string JsonFile(const Json& mapping) {
  std::vector<std::string> pairs;
  for (const auto& pair : mapping.items()) {
    pairs.push_back(DumpJson(pair.key()) + ": " + ScalarLiteral(pair.value()));
  }
  return pairs.empty() ? "{}\n" : "{\n  " + Join(pairs, ",\n  ") + "\n}\n";
}

std::string VariableName(const std::string& key, const Format& format) {
  std::string name;
  for (const unsigned char c : key) {
    name += std::isalnum(c) == 0 ? '_' : static_cast<char>(format.uppercase ? std::toupper(c) : c);
  }
  return format.prefix + name;
}

std::string EnvFile(std::span<const ValuePtr> values, const Format& format, Errors& errors) {
  std::string file;
  std::map<std::string, std::string_view> keys;  // By variable.
  for (const ValuePtr& value : values) {
    const std::string name = VariableName(value->key, format);
    const Result<std::string> word = Quoted(value->text(), Quoting::kEnv);
    if (const auto [other, fresh] = keys.emplace(name, value->key); !fresh) {
      errors.push_back(FaultIn(*value, fmt::format("would be the variable {}, and so would {}",
                                                   name, Quote(other->second))));
    } else if (name.empty() || std::isdigit(name.front()) != 0) {
      errors.push_back(FaultIn(*value, "cannot name a variable unless the file has a `prefix`"));
    } else if (!word.ok()) {
      errors.push_back(FaultIn(*value, word.error().message));
    } else {
      file += fmt::format("{}={}\n", name, *word);
    }
  }
  return file;
}

}  // namespace

std::string RenderAll(std::span<const ValuePtr> values, const Format& format, Errors& errors) {
  if (format.kind == Format::Kind::kEnv) return EnvFile(values, format, errors);
  const Json mapping = Mapping(values, errors);
  return format.kind == Format::Kind::kYaml ? WriteYaml(mapping, YamlQuotes::kAlways)
                                            : JsonFile(mapping);
}

}  // namespace hotconf::render
