#pragma once

#include <span>
#include <string>
#include <string_view>

namespace hotconf::action {

// Another program's `message`, with "<redacted>" for each word that is a word of a secret or that
// overlaps four bytes running of one, in any letter case. Programs quote a line or a token more
// often than a whole value, and they add escapes, so a search for whole secrets would miss most.
// A secret that the program has encoded is not found. Takes time linear in the secrets' size.
std::string MaskSecrets(std::string_view message, std::span<const std::string_view> secrets);

}  // namespace hotconf::action
