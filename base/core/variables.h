#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hotconf {

struct Expanded {
  std::string text;
  std::vector<std::string> filled_in;
  std::vector<std::string_view>
      unset;  // Each NAME that is not set, and so stays. They point into the input.
};

// Replaces each $(NAME) with that variable of this process. What is put in is not searched again.
Expanded ExpandVariables(std::string_view text);

}  // namespace hotconf
