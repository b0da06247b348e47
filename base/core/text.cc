#include "base/core/text.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <simdjson.h>

#include <algorithm>
#include <numeric>

#include "base/core/json.h"

namespace hotconf {
namespace {

constexpr std::string_view kSpace = " \t\n\r\f\v";

char LowerAscii(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (LowerAscii(c) == LowerAscii(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// [i]: the glob so far can match the name's first i bytes. No backtracking, so no slow case.
using Matched = std::vector<char>;

void MatchWildcard(bool folders, std::string_view name, Matched& matched) {
  bool open = false;
  for (size_t i = 0; i < matched.size(); ++i) {
    const bool after_slash = i > 0 && name[i - 1] == '/';
    if (!folders && after_slash) open = false;
    open = open || matched[i] != 0;
    if (open && (!folders || after_slash)) matched[i] = 1;
  }
}

void MatchCharacter(char wanted, std::string_view name, Matched& matched) {
  for (size_t i = name.size(); i > 0; --i) {
    const bool fits = wanted == '?' ? name[i - 1] != '/' : name[i - 1] == wanted;
    matched[i] = fits ? matched[i - 1] : '\0';
  }
  matched[0] = 0;
}

}  // namespace

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view WithoutBom(std::string_view text) {
  constexpr std::string_view kBom = "\xEF\xBB\xBF";
  return text.starts_with(kBom) ? text.substr(kBom.size()) : text;
}

std::string ToLower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), LowerAscii);
  return lower;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, LowerAscii, LowerAscii);
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::string_view Utf8Prefix(std::string_view text, size_t max_bytes) {
  text = text.substr(0, max_bytes);
  while (!IsUtf8(text)) text.remove_suffix(1);
  return text;
}

std::string Quote(std::string_view text) {
  constexpr size_t kMaxShown = 200;
  return DumpJson(text.substr(0, kMaxShown)) + (text.size() > kMaxShown ? "..." : "");
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (const char c : text) {
    if (c == '\n') {
      printable += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      printable += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      printable += c;
    }
  }
  return printable;
}

std::string WithBackslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string ShellQuoted(std::string_view text) {
  return '"' + WithBackslashes(text, "\\\"$`") + '"';
}

std::string_view Nearest(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr size_t kMaxCompared = 256;
  word = word.substr(0, kMaxCompared);
  return *std::ranges::min_element(
      candidates, {}, [word](std::string_view other) { return EditDistance(word, other); });
}

bool MatchesGlob(std::string_view glob, std::string_view name) {
  Matched matched(name.size() + 1, 0);
  matched[0] = 1;
  while (!glob.empty()) {
    if (glob == "**") return std::ranges::find(matched, 1) != matched.end();
    const bool folders = glob.starts_with("**/");
    if (folders || glob[0] == '*') {
      MatchWildcard(folders, name, matched);
    } else {
      MatchCharacter(glob[0], name, matched);
    }
    glob.remove_prefix(folders ? 3 : 1);
  }
  return matched.back() != 0;
}

bool MatchesAnyGlob(std::span<const std::string> globs, std::string_view name) {
  return std::ranges::any_of(globs, [name](const auto& glob) { return MatchesGlob(glob, name); });
}

std::string Base64Encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> Base64Decode(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
  // EVP_DecodeBlock reads `=` as zero wherever it stands, and counts the padding as output.
  const size_t padding = packed.size() - std::min(packed.find('='), packed.size());
  if (padding > 2 || (padding == 2 && packed.back() != '=')) return std::nullopt;
  std::string bytes(packed.size() / 4 * 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(packed.data()),
                                   static_cast<int>(packed.size()));
  if (packed.size() % 4 != 0 || size != static_cast<int>(bytes.size())) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

std::string UrlEncode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const char lower = LowerAscii(c);
    if ((lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') ||
        std::string_view("-._~").find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace hotconf
