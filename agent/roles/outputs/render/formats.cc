#include "agent/roles/outputs/render/formats.h"

#include <algorithm>
#include <vector>

#include "agent/roles/outputs/render/quoting.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/yaml.h"
#include "config/fault.h"
#include "config/tree.h"
#include "config/value_type.h"

namespace hotconf::render {
namespace {

Json TypedValue(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value.parsed)) return *flag;
  if (const auto* whole = std::get_if<int64_t>(&value.parsed)) return *whole;
  if (const auto* real = std::get_if<double>(&value.parsed)) return *real;
  return *value.written();
}

Json Mapping(std::span<const ValuePtr> values, Errors& errors) {
  Json mapping = Json::object();
  for (const ValuePtr& value : values) {
    if (IsUtf8(value->key) && IsUtf8(*value->written())) {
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

// The value at or within which a writer has found a fault.
const Value* ValueAtFault(std::span<const ValuePtr> values, std::string_view path) {
  const auto find = [values](std::string_view key) -> const Value* {
    const auto found = std::ranges::lower_bound(
        values, key, {}, [](const ValuePtr& value) -> std::string_view { return value->key; });
    return found != values.end() && (*found)->key == key ? found->get() : nullptr;
  };
  for (std::string_view key = path;; key = key.substr(0, key.rfind('.'))) {
    const Value* value = find(key);
    if (value != nullptr && (key == path || FormatOfType(value->type))) return value;
    if (key.find('.') == std::string_view::npos) break;
  }
  // It is in the name of a mapping.
  const std::string prefix = std::string(path) + ".";
  const auto below = std::ranges::lower_bound(values, prefix, {}, &Value::key);
  return below != values.end() && (*below)->key.starts_with(prefix) ? below->get() : nullptr;
}

std::string Written(const Node& root, std::span<const ValuePtr> values, const FileFormat& file,
                    Errors& errors) {
  Errors found;
  std::string text = WriteDocument(file.format, root, found, file.names);
  for (Error& error : found) {
    const Value* value = ValueAtFault(values, error.key);
    if (value == nullptr) {
      errors.push_back(std::move(error));
    } else if (error.key.size() <= value->key.size()) {
      errors.push_back(FaultIn(*value, std::move(error.message)));
    } else {  // The names within a document are as secret as it is.
      ReportInEntry(*value,
                    {{.message = error.message, .key = error.key.substr(value->key.size() + 1)}},
                    errors);
    }
  }
  return text;
}

Node FlatTexts(std::span<const ValuePtr> values) {
  Node root{.kind = Node::Kind::kMap};
  root.children.reserve(values.size());
  for (const ValuePtr& value : values) {
    root.children.push_back(
        {.kind = Node::Kind::kScalar, .name = value->key, .text = *value->written()});
  }
  return root;
}

}  // namespace

std::string RenderAll(std::span<const ValuePtr> values, const FileFormat& file,
                      const Limits& limits, Errors& errors) {
  if (file.nested) return Written(Tree::Of(values, limits, errors).root(), values, file, errors);
  if (file.format == Format::kEnv) return Written(FlatTexts(values), values, file, errors);
  const Json mapping = Mapping(values, errors);
  return file.format == Format::kYaml ? WriteYaml(mapping, YamlQuotes::kAlways) : JsonFile(mapping);
}

}  // namespace hotconf::render
