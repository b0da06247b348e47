#include "agent/roles/action/mask.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <vector>

#include "base/core/text.h"
#include "config/snapshot.h"

namespace hotconf::action {
namespace {

constexpr size_t kRun = 4;

bool InWord(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte >= 0x80;
}

// Visits each run of kRun bytes, and each shorter word.
template <typename Visit>
void ForEachFragment(std::string_view text, Visit visit) {
  for (size_t at = 0; at + kRun <= text.size(); ++at) visit(text.substr(at, kRun));
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    while (at < text.size() && InWord(text[at])) ++at;
    if (at > start && at - start < kRun) visit(text.substr(start, at - start));
  }
}

std::vector<bool> SecretBytes(std::string_view message, std::span<const std::string_view> secrets) {
  const std::string lower = ToLower(message);
  std::unordered_map<std::string_view, std::vector<size_t>> offsets;
  ForEachFragment(lower, [&](std::string_view fragment) {
    offsets[fragment].push_back(fragment.data() - lower.data());
  });
  std::vector<bool> hidden(message.size());
  const auto hide = [&](size_t offset, size_t size) {
    std::fill_n(hidden.begin() + static_cast<ptrdiff_t>(offset), size, true);
  };
  for (const std::string_view secret : secrets) {
    ForEachFragment(ToLower(secret), [&](std::string_view fragment) {
      const auto found = offsets.find(fragment);
      if (found == offsets.end()) return;
      for (const size_t offset : found->second) hide(offset, fragment.size());
      offsets.erase(found);
    });
  }
  return hidden;
}

}  // namespace

std::string MaskSecrets(std::string_view message, std::span<const std::string_view> secrets) {
  const std::vector<bool> hidden = SecretBytes(message, secrets);
  std::string masked;
  bool masking = false;
  for (size_t at = 0; at < message.size();) {
    const size_t start = at;
    bool secret = false;
    do {
      secret = secret || hidden[at];
    } while (++at < message.size() && InWord(message[start]) && InWord(message[at]));
    if (message[start] == ' ' && !masking) secret = false;
    if (!secret) masked += message.substr(start, at - start);
    if (secret && !masking) masked += kRedacted;
    masking = secret;
  }
  return masked;
}

}  // namespace hotconf::action
