#pragma once

#include <string>
#include <string_view>

namespace hotconf {

// Appends `text` as a JSON string, with its quotes.
void AppendJsonString(std::string& json, std::string_view text);

}  // namespace hotconf
