// The formats of configuration files, each read and written by its own rules (docs/formats.md).
// Pure; any thread. No error quotes a value.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/document/document.h"

namespace hotconf {

enum class Format { kYaml, kJson, kToml, kIni, kEnv, kProperties };

// As the agent file names them, in the order of Format.
inline constexpr std::array<std::string_view, 6> kFormatNames = {"yaml", "json", "toml",
                                                                 "ini",  "env",  "properties"};

std::string_view FormatName(Format format);
std::optional<Format> FormatNamed(std::string_view name);

// The format that a file's name or a URL's path shows, in any letter case and also behind `.gz`.
// YAML if it shows none, and an error if it shows one that hotconf does not read.
Result<Format> FormatOfFile(std::string_view path);

// The documents of a file: none if it holds only comments and blank lines, and several only in
// YAML. Errors have a line where known. In `env` and `properties`, names are not split at dots.
Result<std::vector<Node>> ReadDocuments(Format format, std::string_view bytes,
                                        const Limits& limits = {});

// Whether a file that is only passed on to another program is well formed. It must be UTF-8, and
// may have any YAML tags.
Result<void> CheckWellFormed(Format format, std::string_view bytes, const Limits& limits = {});

// How `env` names a variable: `server.port` becomes PREFIXSERVER_PORT.
struct EnvNames {
  std::string prefix;
  bool uppercase = true;
};

// `root` as a file, with members in their order. Only YAML and JSON take a root that is no mapping.
// A scalar is written as its `type`, in its own spelling wherever the format reads that alike.
// Adds an error for each value that the format cannot hold, whose key is the names that lead to it
// (or to the list that holds it), joined by dots; the text is then of no use.
//
// Programs are reloaded when a byte of their files changes, so these forms must stay as they are.
std::string WriteDocument(Format format, const Node& root, Errors& errors,
                          const EnvNames& names = {});

// As WriteDocument(), for a document that was read in that format and goes on to its own program.
// What YAML's versions type differently, such as `0755` and `no`, stays as its author wrote it.
std::string RewriteDocument(Format format, const Node& root, Errors& errors);

// `text` in double quotes, as both a POSIX shell and systemd's EnvironmentFile= read it back.
Result<std::string> EnvWord(std::string_view text);

}  // namespace hotconf
