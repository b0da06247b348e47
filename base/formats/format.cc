#include "base/formats/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/text.h"
#include "base/document/encoding.h"
#include "base/formats/readers.h"
#include "base/formats/writers.h"

namespace hotconf {
namespace {

// Endings that name another format, or an archive. Not `conf` or `cfg`, which name none.
constexpr auto kUnreadEndings = std::to_array<std::string_view>(
    {"bz2",   "csv",     "cue",   "dhall", "edn", "hcl",   "hjson",     "hocon", "htm", "html",
     "json5", "jsonnet", "jsonc", "kdl",   "nix", "nomad", "pkl",       "plist", "ron", "tar",
     "tf",    "tfvars",  "tgz",   "tsv",   "xml", "xz",    "textproto", "zip",   "zst"});

Result<Node> ReadMapping(Format format, std::string_view bytes, const Limits& limits) {
  std::string storage;
  const Result<std::string_view> decoded = DecodeText(bytes, limits, storage);
  if (!decoded.ok()) return decoded.error();
  if (format == Format::kToml) return ReadToml(*decoded, limits);
  const std::string_view text = WithLineFeeds(*decoded, storage);
  if (format == Format::kIni) return ReadIni(text, limits);
  return format == Format::kEnv ? ReadEnv(text, limits) : ReadProperties(text, limits);
}

void CheckUtf8(const Node& node, const std::string& key, Format format, Errors& errors) {
  if (!IsUtf8(node.name) || !IsUtf8(node.text)) {
    errors.push_back({.message = fmt::format("is not UTF-8 text, which is all that the format {} "
                                             "can hold",
                                             FormatName(format)),
                      .key = key});
  }
  for (const Node& child : node.children) CheckUtf8(child, KeyOf(child, node, key), format, errors);
}

}  // namespace

std::string_view FormatName(Format format) { return kFormatNames.at(static_cast<size_t>(format)); }

std::optional<Format> FormatNamed(std::string_view name) {
  const auto* found = std::ranges::find(kFormatNames, name);
  if (found == kFormatNames.end()) return std::nullopt;
  return static_cast<Format>(found - kFormatNames.begin());
}

Result<Format> FormatOfFile(std::string_view path) {
  std::string name = ToLower(path.substr(path.rfind('/') + 1));
  if (name.ends_with(".gz")) name.erase(name.rfind('.'));
  const size_t dot = name.rfind('.');
  const std::string ending = dot == std::string::npos ? "" : name.substr(dot + 1);
  if (const std::optional<Format> format = FormatNamed(ending)) return *format;
  if (ending == "yml") return Format::kYaml;
  if (ending == "cnf") return Format::kIni;
  if (std::ranges::find(kUnreadEndings, ending) != kUnreadEndings.end()) {
    return Error{fmt::format(
        "is a .{} file, a format that hotconf does not read; to pass it on as it is, use a "
        "directory source, and if the name misleads, set `format`",
        ending)};
  }
  return name.starts_with(".env.") ? Format::kEnv : Format::kYaml;
}

Result<std::vector<Node>> ReadDocuments(Format format, std::string_view bytes,
                                        const Limits& limits) {
  if (format == Format::kYaml) return ParseDocuments(bytes, limits, Syntax::kYaml);
  if (format == Format::kJson) return ParseDocuments(bytes, limits, Syntax::kJson);
  Result<Node> mapping = ReadMapping(format, bytes, limits);
  if (!mapping.ok()) return mapping.error();
  std::vector<Node> documents;
  if (!mapping->is_null()) documents.push_back(*std::move(mapping));
  return documents;
}

Result<void> CheckWellFormed(Format format, std::string_view bytes, const Limits& limits) {
  const Result<std::vector<Node>> documents =
      format == Format::kYaml ? ParseDocuments(bytes, limits, Syntax::kForeignYaml)
                              : ReadDocuments(format, bytes, limits);
  if (!documents.ok()) return documents.error();
  if (!IsUtf8(bytes)) return Error{.message = "is not UTF-8 text; save it as UTF-8", .line = 1};
  return {};
}

std::string WriteDocument(Format format, const Node& root, Errors& errors, const EnvNames& names) {
  const size_t earlier_errors = errors.size();
  CheckUtf8(root, "", format, errors);
  if (!root.is_map() && format != Format::kYaml && format != Format::kJson) {
    errors.push_back({fmt::format("the format {} can hold only a mapping", FormatName(format))});
  }
  if (errors.size() > earlier_errors) return "";
  switch (format) {
    case Format::kYaml:
      return WriteYamlFile(root, YamlSpelling::kPortable);
    case Format::kJson:
      return WriteJsonFile(root, errors);
    case Format::kToml:
      return WriteToml(root, errors);
    case Format::kIni:
      return WriteIni(root, errors);
    case Format::kEnv:
      return WriteEnv(root, names, errors);
    case Format::kProperties:
      break;
  }
  return WriteProperties(root, errors);
}

std::string RewriteDocument(Format format, const Node& root, Errors& errors) {
  if (format != Format::kYaml) return WriteDocument(format, root, errors);
  const size_t earlier_errors = errors.size();
  CheckUtf8(root, "", format, errors);
  return errors.size() == earlier_errors ? WriteYamlFile(root, YamlSpelling::kAsWritten) : "";
}

}  // namespace hotconf
