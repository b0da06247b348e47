#include "base/document/yaml.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::manifests {
namespace {

std::optional<bool> PlainBoolean(const std::string& text, YamlVersion version) {
  static const RE2 kModern("(true|True|TRUE)|false|False|FALSE");
  static const RE2 kOld("(y|Y|yes|Yes|YES|on|On|ON)|n|N|no|No|NO|off|Off|OFF");
  std::string truth;
  if (RE2::FullMatch(text, kModern, &truth) ||
      (version == YamlVersion::k11 && RE2::FullMatch(text, kOld, &truth))) {
    return !truth.empty();
  }
  return std::nullopt;
}

// Null if it is not one.
Json PlainNumber(std::string text) {
  static const RE2 kPrefixed("([-+]?)0(?:([bB])|[oO])([0-7]+)");
  if (text.empty() || text.find_first_of("+-.0123456789") != 0) return nullptr;
  std::erase(text, '_');
  std::string sign;
  std::string binary;
  std::string digits;
  int base = 0;  // Decimal, 0x or a leading zero.
  if (RE2::FullMatch(text, kPrefixed, &sign, &binary, &digits)) {
    base = binary.empty() ? 8 : 2;
    digits.insert(0, sign);
  } else {
    digits = text;
  }
  char* end = nullptr;
  errno = 0;
  const int64_t whole = std::strtoll(digits.c_str(), &end, base);
  if (errno == 0 && *end == '\0') return whole;
  const Result<double> real = ParseFloat(text);
  if (!real.ok()) return nullptr;
  // On its way through JSON, 1.0 becomes 1.
  const bool integral = std::abs(*real) < 0x1p63 && *real == std::floor(*real);
  return integral ? Json(static_cast<int64_t>(*real)) : Json(*real);
}

Json PlainScalar(const std::string& text, YamlVersion version) {
  if (const std::optional<bool> truth = PlainBoolean(text, version)) return *truth;
  Json number = PlainNumber(text);
  return number.is_null() ? Json(text) : number;
}

void EmitString(const std::string& text, YAML::Emitter& out) {
  static const RE2 kHarmless(R"((?:--)?[A-Za-z/](?:[\w./=,:*+-]*[\w./=,*+-])?)");
  if (!RE2::FullMatch(text, kHarmless) || PlainBoolean(text, YamlVersion::k11).has_value() ||
      EqualsIgnoringCase(text, "null")) {
    out << YAML::DoubleQuoted;
  }
  out << text;
}

void Emit(const Json& json, YAML::Emitter& out) {
  if (json.is_string()) return EmitString(json.get_ref<const std::string&>(), out);
  if (json.is_null()) {
    out << YAML::Null;
  } else if (json.is_primitive()) {
    out << DumpJson(json);
  } else {
    if (json.empty()) out << YAML::Flow;
    out << (json.is_object() ? YAML::BeginMap : YAML::BeginSeq);
    for (const auto& item : json.items()) {
      if (json.is_object()) EmitString(item.key(), out);
      Emit(item.value(), out);
    }
    out << (json.is_object() ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

Json TypedJson(const Node& node, YamlVersion version) {
  if (node.is_null()) return nullptr;
  if (node.is_scalar()) return node.quoted ? Json(node.text) : PlainScalar(node.text, version);
  Json json = node.is_map() ? Json::object() : Json::array();
  for (const Node& child : node.children) {
    (node.is_map() ? json[child.name] : json.emplace_back()) = TypedJson(child, version);
  }
  return json;
}

std::string StrictText(const Reader& reader) {
  std::string text = reader.Text();
  if (reader.node().is_scalar() && !TypedJson(reader.node()).is_string()) {
    reader.Fail(fmt::format("must be a string, as for kubeadm; write {} in quotes", Quote(text)));
  }
  return text;
}

std::string WriteYaml(const Json& json) {
  YAML::Emitter out;
  out.SetOutputCharset(YAML::EscapeNonAscii);
  Emit(json, out);
  return std::string(out.c_str()) + "\n";
}

}  // namespace hotconf::manifests
