#include "agent/roles/outputs/render/formats.h"

#include <fmt/core.h>

#include <cctype>
#include <map>
#include <vector>

#include "agent/roles/outputs/render/quoting.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::render {
namespace {

constexpr size_t kLongestImplicitYamlKey = 1024;

Result<std::string> Literal(const Value& value, Quoting quoting) {
  if (const auto* flag = std::get_if<bool>(&value.parsed)) return *flag ? "true" : "false";
  if (const auto* whole = std::get_if<int64_t>(&value.parsed)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value.parsed)) {
    std::string number = DumpJson(*real);
    // To a YAML 1.1 reader, 1e+21 is a string.
    if (number.find('.') == std::string::npos) number.insert(number.find('e'), ".0");
    return number;
  }
  return Quoted(value.text(), quoting);
}

std::vector<std::string> Pairs(std::span<const ValuePtr> values, Quoting quoting, Errors& errors) {
  std::vector<std::string> pairs;
  for (const ValuePtr& value : values) {
    const Result<std::string> key = Quoted(value->key, quoting);
    const Result<std::string> literal = key.ok() ? Literal(*value, quoting) : key;
    if (!literal.ok()) {
      errors.push_back(EntryError(*value, literal.error().message));
    } else if (quoting == Quoting::kYaml && key->size() >= kLongestImplicitYamlKey) {
      pairs.push_back(fmt::format("? {}\n: {}", *key, *literal));
    } else {
      pairs.push_back(fmt::format("{}: {}", *key, *literal));
    }
  }
  return pairs;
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
      errors.push_back(EntryError(*value, fmt::format("would be the variable {}, and so would {}",
                                                      name, Quote(other->second))));
    } else if (name.empty() || std::isdigit(name.front()) != 0) {
      errors.push_back(EntryError(*value, "cannot name a variable unless the file has a `prefix`"));
    } else if (!word.ok()) {
      errors.push_back(EntryError(*value, word.error().message));
    } else {
      file += fmt::format("{}={}\n", name, *word);
    }
  }
  return file;
}

}  // namespace

std::string RenderAll(std::span<const ValuePtr> values, const Format& format, Errors& errors) {
  if (format.kind == Format::Kind::kEnv) return EnvFile(values, format, errors);
  if (values.empty()) return "{}\n";
  if (format.kind == Format::Kind::kYaml) {
    return Join(Pairs(values, Quoting::kYaml, errors), "\n") + "\n";
  }
  return "{\n  " + Join(Pairs(values, Quoting::kJson, errors), ",\n  ") + "\n}\n";
}

Error EntryError(const Value& value, std::string message) {
  return {.message = std::move(message),
          .source = value.entry ? value.entry->origin->object.ToString() : "the schema",
          .key = value.key,
          .line = value.entry ? value.entry->line : 0};
}

}  // namespace hotconf::render
