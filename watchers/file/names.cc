#include "watchers/file/names.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace hotconf {
namespace {

constexpr auto kLeftoverSuffixes = std::to_array<std::string_view>(
    {"~", ".swp", ".swo", ".swx", ".tmp", ".bak", ".orig", ".rej", "___jb_tmp___", "___jb_old___",
     ".dpkg-new", ".dpkg-old", ".dpkg-dist", ".dpkg-tmp", ".rpmnew", ".rpmsave"});

// `sed -i` writes to "sed" and six random letters or digits. A word such as "sediments" is kept.
bool IsSedScratch(std::string_view name) {
  return name.size() == 9 && name.starts_with("sed") &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0; }) &&
         !std::ranges::all_of(name, [](unsigned char c) { return std::islower(c) != 0; });
}

}  // namespace

bool IsSkippedName(std::string_view name) {
  const auto ends_name = [name](std::string_view suffix) { return name.ends_with(suffix); };
  const bool emacs_autosave = name.starts_with('#') && name.ends_with('#');
  const bool vim_probe = name == "4913";
  return name.starts_with('.') || emacs_autosave || vim_probe || IsSedScratch(name) ||
         std::ranges::any_of(kLeftoverSuffixes, ends_name);
}

}  // namespace hotconf
