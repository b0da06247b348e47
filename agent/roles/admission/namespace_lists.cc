#include "agent/roles/admission/namespace_lists.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <string_view>
#include <utility>

#include "base/core/result.h"
#include "base/core/text.h"

namespace hotconf::admission {
namespace {

constexpr std::string_view kDefaultsAnnotation = "scheduler.alpha.kubernetes.io/defaultTolerations";
constexpr std::string_view kWhitelistAnnotation =
    "scheduler.alpha.kubernetes.io/tolerationsWhitelist";

// As Go decodes: names match in any letter case, the last of two wins, and null changes no string.
Result<void> ReadAnnotatedMember(std::string_view name, simdjson::dom::element value,
                                 Toleration& toleration) {
  if (EqualsIgnoringCase(name, "tolerationSeconds")) {
    int64_t seconds = 0;
    const bool whole = value.get(seconds) == simdjson::SUCCESS;
    if (!whole && !value.is_null()) return Error{Quote(name) + " must be a whole number"};
    toleration.seconds = whole ? std::optional(seconds) : std::nullopt;
  }
  constexpr std::pair<std::string_view, std::string Toleration::*> kTexts[] = {
      {"key", &Toleration::key},
      {"operator", &Toleration::op},
      {"value", &Toleration::value},
      {"effect", &Toleration::effect}};
  for (const auto& [known, member] : kTexts) {
    if (!EqualsIgnoringCase(name, known) || value.is_null()) continue;
    std::string_view text;
    if (value.get(text) != simdjson::SUCCESS) return Error{Quote(name) + " must be a string"};
    toleration.*member = text;
  }
  return {};
}

Result<Tolerations> ParseAnnotation(std::string_view text) {
  Tolerations tolerations;
  if (text.empty()) return tolerations;
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) {
    return Error{"it is not valid JSON"};
  }
  if (root.is_null()) return tolerations;
  simdjson::dom::array items;
  if (root.get(items) != simdjson::SUCCESS) return Error{"it is not an array"};
  for (const simdjson::dom::element item : items) {
    Toleration& toleration = tolerations.emplace_back();
    if (item.is_null()) continue;
    simdjson::dom::object members;
    if (item.get(members) != simdjson::SUCCESS) return Error{"an item is not an object"};
    for (const simdjson::dom::key_value_pair member : members) {
      const Result<void> read = ReadAnnotatedMember(member.key, member.value, toleration);
      if (!read.ok()) return read.error();
    }
  }
  return tolerations;
}

std::optional<AnnotatedList> DecodeAnnotation(kube::JsonView metadata, std::string_view name) {
  const kube::JsonView annotation = metadata["annotations"][name];
  if (!annotation.present()) return std::nullopt;
  Result<Tolerations> parsed = ParseAnnotation(annotation.Text());
  if (parsed.ok()) return AnnotatedList{.tolerations = *std::move(parsed)};
  return AnnotatedList{
      .error = fmt::format("annotation {} of namespace {} must be a JSON array of tolerations: {}",
                           name, Quote(metadata["name"].Text()), parsed.error().message)};
}

}  // namespace

NamespaceLists DecodeNamespace(kube::JsonView object) {
  return {.defaults = DecodeAnnotation(object["metadata"], kDefaultsAnnotation),
          .whitelist = DecodeAnnotation(object["metadata"], kWhitelistAnnotation)};
}

}  // namespace hotconf::admission
