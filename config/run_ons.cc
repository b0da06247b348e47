#include "config/run_ons.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "base/core/text.h"
#include "base/document/encoding.h"

namespace hotconf {
namespace {

bool Fits(std::string_view text, const RE2& pattern) {
  return RE2::FullMatch(re2::StringPiece(text.data(), text.size()), pattern);
}

// The padding at its end is taken for the `=` of an assignment. With only one, so is an empty
// setting, which is told by its name or by not making whole base64 with the line `above`.
bool EndsBase64(std::string_view line, std::string_view above) {
  static const RE2 kPadded(R"([\w+/-]+==?)");
  static const RE2 kName(R"((?:[A-Z][A-Z0-9_]*|[A-Za-z][a-z]+(?:[_-]?[A-Za-z][a-z]+|_?\d+)*)=)");
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_";
  if (!Fits(line, kPadded)) return false;
  if (line.ends_with("==")) return true;
  const size_t begun = above.size() - (above.find_last_not_of(kAlphabet) + 1);
  constexpr size_t kShortestWrapped = 8;
  return begun >= kShortestWrapped && (begun + line.size()) % 4 == 0 && !Fits(line, kName);
}

// Properties take any line for a key. `above` shows whether the file's author leaves out the `=`.
bool IsNoProperty(std::string_view line, std::string_view above) {
  static const RE2 kOneWord(R"((?:[^\\=:\s]|\\.)*)");
  static const RE2 kAssignment(R"((?:[^\\=:\s]|\\.)*\s*[=:].*)");
  static const RE2 kRestOfUrl(R"([^=:\s]+@.*)");
  return Fits(line, kOneWord) || (Fits(above, kAssignment) && !Fits(line, kAssignment)) ||
         (Fits(line, kRestOfUrl) && above.find("://") != std::string_view::npos);
}

}  // namespace

void RefuseRunOns(Format format, std::string_view bytes, const KeyFilter& is_secret,
                  const Limits& limits, std::vector<RawEntry>& entries, Errors& errors) {
  if (format != Format::kEnv && format != Format::kProperties && format != Format::kIni) return;
  std::map<int, bool> secret_at;  // By the line that each entry starts on.
  for (const RawEntry& entry : entries) secret_at[entry.line] = is_secret(entry.key);
  if (std::ranges::none_of(secret_at, [](const auto& line) { return line.second; })) return;
  std::string storage;
  const Result<std::string_view> text = DecodeText(bytes, limits, storage);
  if (!text.ok()) return;
  const std::vector<std::string_view> lines = Split(WithLineFeeds(*text, storage), '\n');

  std::set<int> run_ons;
  std::string_view first;  // The first line of the last setting, if that is a secret.
  for (const auto& [number, secret] : secret_at) {
    if (number < 1 || static_cast<size_t>(number) > lines.size()) continue;
    const std::string_view line = Trim(lines[number - 1]);
    const bool runs_on =
        !first.empty() && (EndsBase64(line, Trim(lines[number - 2])) ||
                           (format == Format::kProperties && IsNoProperty(line, first)));
    if (!runs_on) {
      first = secret ? line : "";
      continue;
    }
    run_ons.insert(number);
    if (!run_ons.contains(number - 1)) {
      errors.push_back({.message =
                            "this line looks like the rest of the secret above it; join "
                            "them, or if it is a setting of its own, give it `=` and a value",
                        .line = number});
    }
  }
  std::erase_if(entries, [&](const RawEntry& entry) { return run_ons.contains(entry.line); });
}

}  // namespace hotconf
