#include "agent/roles/static_pods/patch/conform.h"

#include <fmt/core.h>

#include <cstdint>
#include <utility>

#include "base/document/quantity.h"

namespace hotconf::patch {
namespace {

template <typename Int>
bool Fits(const Json& value) {
  if (value.is_number_unsigned()) return std::in_range<Int>(value.get<uint64_t>());
  return value.is_number_integer() && std::in_range<Int>(value.get<int64_t>());
}

Json Zero(const Field& field) {
  if (field.type == "string") return "";
  if (field.type == "boolean") return false;
  if (field.type == "Quantity") return "0";
  return field.members != nullptr || field.type == "any" ? Json::object() : Json(0);
}

bool IsEmpty(const Json& value, const Field& field) {
  if (field.shape != Field::Shape::kOne) return value.empty();
  return field.members == nullptr && field.type != "any" && value == Zero(field);
}

class Conformer {
 public:
  Conformer(const std::set<std::string>& keep, Conformed& out) : keep_(keep), out_(out) {}

  Json Value(const Json& value, const Field& field, const std::string& path) {
    if (field.shape != Field::Shape::kOne) return Collection(value, field, path);
    const Json given = value.is_null() ? Zero(field) : value;
    return field.members != nullptr ? Object(given, field, path) : Scalar(given, field, path);
  }

 private:
  Json Collection(const Json& value, const Field& field, const std::string& path) {
    const bool list = field.shape == Field::Shape::kList;
    if (list ? !value.is_array() : !value.is_object()) {
      return Wrong(value, path, list ? "a list" : "a mapping");
    }
    Json result = value;
    for (const auto& item : result.items()) {
      item.value() = Value(item.value(), field.Item(), fmt::format("{}[{}]", path, item.key()));
    }
    return result;
  }

  Json Object(const Json& value, const Field& field, const std::string& path) {
    if (!value.is_object()) return Wrong(value, path, "a mapping");
    Json result = Json::object();
    for (const auto& [name, member] : value.items()) {
      if (field.Knows(name)) continue;
      const std::string id = field.type + "." + name;
      out_.unknown.insert(id);
      if (keep_.contains(id)) result[name] = member;
    }
    for (const auto& [name, member] : *field.members) {
      const Json& given = JsonAt(value, {name});
      if (given.is_null() && member.when_empty != Field::WhenEmpty::kAlways) {
        if (member.when_empty == Field::WhenEmpty::kNull) result[name] = nullptr;
        continue;
      }
      Json made = Value(given, member, path.empty() ? name : fmt::format("{}.{}", path, name));
      if (member.when_empty != Field::WhenEmpty::kOmitted || !IsEmpty(made, member)) {
        result[name] = std::move(made);
      }
    }
    return result;
  }

  Json Scalar(const Json& value, const Field& field, const std::string& path) {
    const std::string& type = field.type;
    if (type == "Quantity") return Amount(value, path);
    if (type == "string" && !value.is_string()) {
      return Wrong(value, path, value.is_primitive() ? "a string; put it in quotes" : "a string");
    }
    if (type == "boolean" && !value.is_boolean()) return Wrong(value, path, "true or false");
    if ((type == "int32" && !Fits<int32_t>(value)) || (type == "int64" && !Fits<int64_t>(value))) {
      return Wrong(value, path, "a whole number (" + type + "), without quotes");
    }
    if (type == "IntOrString" && !value.is_string() && !Fits<int32_t>(value)) {
      return Wrong(value, path, "a whole number or a name");
    }
    return value;
  }

  Json Amount(const Json& value, const std::string& path) {
    const std::string text = value.is_string() ? value.get<std::string>() : DumpJson(value);
    const Result<Quantity> quantity = Quantity::Parse(text);
    if (!quantity.ok()) return Wrong(value, path, "a quantity, such as 250m or 1Gi");
    const bool has_exponent = text.find('e') != std::string::npos;  // Kubernetes keeps those.
    return has_exponent ? text : quantity->ToString();
  }

  Json Wrong(const Json& value, const std::string& path, const std::string& expected) {
    out_.errors.push_back({.message = "must be " + expected, .key = path});
    return value;
  }

  const std::set<std::string>& keep_;
  Conformed& out_;
};

}  // namespace

Conformed Conform(const Json& value, const Field& field, const std::set<std::string>& keep) {
  Conformed out;
  out.value = Conformer(keep, out).Value(value, field, "");
  return out;
}

Conformed ConformKeepingUnknown(const Json& value, const Field& field) {
  return Conform(value, field, Conform(value, field).unknown);
}

}  // namespace hotconf::patch
