#include "config/key_template.h"

#include <fmt/core.h>

#include <filesystem>
#include <functional>

#include "base/core/text.h"

namespace hotconf {
namespace {

using AnnotationLookup = std::function<Result<std::string>(std::string_view argument)>;

// For NAME:ROOT[:START]: the way from ROOT to the folder that the annotation NAME gives.
Result<std::string> FolderWithin(std::string_view argument, const AnnotationLookup& annotation) {
  const std::vector<std::string_view> parts = Split(argument, ':');
  if (parts.size() < 2 || parts.size() > 3 || !parts[1].starts_with('/')) {
    return Error{"write {folder:NAME:ROOT} or {folder:NAME:ROOT:START}, with an absolute ROOT"};
  }
  Result<std::string> named = annotation(std::string(parts[0]) + ":.");
  if (!named.ok()) return named;
  const std::filesystem::path root = std::filesystem::path(parts[1]).lexically_normal();
  const std::filesystem::path start = parts.size() == 3 ? root / parts[2] : root;
  const std::filesystem::path way = (start / *named).lexically_normal().lexically_relative(root);
  if (!way.empty() && *way.begin() != "..") return way.native();
  return Error{
      fmt::format("the annotation {} names {}, which is outside {}; name a folder in there",
                  Quote(parts[0]), Quote(*named), Quote(parts[1]))};
}

Result<std::string> FillTemplate(std::string_view pattern, const ObjectId& id, std::string_view key,
                                 const AnnotationLookup& annotation) {
  constexpr std::string_view kAnnotation = "annotation:";
  constexpr std::string_view kFolder = "folder:";
  std::string filled;
  for (size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
    const size_t close = pattern.find('}', open);
    if (close == std::string_view::npos) return Error{"a { is never closed"};
    const std::string_view field = pattern.substr(open + 1, close - open - 1);
    filled += pattern.substr(0, open);
    pattern.remove_prefix(close + 1);
    if (field == "key") {
      filled += key;
    } else if (field == "name") {
      filled += Split(id.name, '/').back();
    } else if (field == "namespace") {
      filled += id.ns;
    } else if (field == "kind") {
      filled += ToLower(id.kind.name);
    } else if (field.starts_with(kAnnotation) || field.starts_with(kFolder)) {
      Result<std::string> value = field.starts_with(kFolder)
                                      ? FolderWithin(field.substr(kFolder.size()), annotation)
                                      : annotation(field.substr(kAnnotation.size()));
      if (!value.ok()) return value;
      filled += *value;
    } else {
      return Error{
          fmt::format("{{{}}} is not one of {{key}}, {{name}}, {{namespace}}, {{kind}}, "
                      "{{annotation:NAME:FALLBACK}} and {{folder:NAME:ROOT}}",
                      field)};
    }
  }
  return filled.append(pattern);
}

Result<std::string> ConfinedName(const Result<std::string>& filled) {
  constexpr size_t kMaxKeyBytes = 4096;  // Or one long annotation would be kept for every entry.
  if (!filled.ok()) return filled;
  if (filled->size() > kMaxKeyBytes) {
    return Error{fmt::format("keyTemplate gives a key of more than {} bytes", kMaxKeyBytes),
                 ErrorCode::kLimit};
  }
  std::vector<std::string> parts;
  bool escapes = filled->starts_with('/');
  for (const std::string_view part : Split(*filled, '/')) {
    escapes = escapes || part == "..";
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  if (escapes || parts.empty()) {
    return Error{fmt::format(
        "keyTemplate gives {}, but a name must be relative and have no .. part", Quote(*filled))};
  }
  return Join(parts, "/");
}

}  // namespace

Result<std::string> ExpandKeyTemplate(std::string_view pattern, const SourceObject& object,
                                      std::string_view key) {
  const auto annotation = [&object](std::string_view argument) -> Result<std::string> {
    const size_t colon = argument.find(':');
    const std::string name(argument.substr(0, colon));
    const auto found = object.annotations.find(name);
    if (found != object.annotations.end() && !found->second.empty()) return found->second;
    if (colon != std::string_view::npos) return std::string(argument.substr(colon + 1));
    return Error{fmt::format("keyTemplate needs the annotation {}; add it", Quote(name))};
  };
  return ConfinedName(FillTemplate(pattern, object.id, key, annotation));
}

Result<void> CheckKeyTemplate(std::string_view pattern) {
  const Result<std::string> sample =
      ConfinedName(FillTemplate(pattern, {.ns = "NAMESPACE", .name = "NAME"}, "KEY",
                                [](std::string_view) { return std::string("ANNOTATION"); }));
  if (!sample.ok()) return sample.error();
  return {};
}

bool ReadsAnnotations(std::string_view pattern) {
  const auto refuse = [](std::string_view) { return Result<std::string>(Error{}); };
  return !FillTemplate(pattern, {}, "", refuse).ok();
}

}  // namespace hotconf
