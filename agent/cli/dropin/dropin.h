// hotconf in the place of another tool. docs/migration.md is the reference.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "agent/role/command.h"
#include "agent/role/role.h"

namespace hotconf::dropin {

// One for each tool, under that tool's name. `features` must outlive them.
std::vector<Command> Commands(const std::vector<Feature>& features);

// The tool that a container was written for, told by its arguments, or if it has none by its
// variables. Null if they are for none of `tools`.
const Command* Recognise(const std::vector<Command>& tools, std::span<const std::string> words);

// As Go's flag package: `-f v`, `--f v`, `-f=v` or `--f=v`. Knows --help and --version as well.
// A switch that has `choices` may be given as `--f=v` too, and its reader checks the value.
// The positions of words that are no flags are given as kStrayWords.
inline constexpr const char* kStrayWords = "stray";
Result<Arguments> ParseGoFlags(std::span<const std::string> words, const std::vector<Flag>& flags);

}  // namespace hotconf::dropin
