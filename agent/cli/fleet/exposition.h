// Reads what an agent's /metrics says of itself and of one source. Pure.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hotconf::fleet {

struct Sample {
  std::string name;
  std::map<std::string, std::string, std::less<>> labels;
  double value = 0;

  // Empty if it has none.
  std::string Label(std::string_view key) const;
};

class Exposition {
 public:
  // Leaves out the samples of other sources.
  Exposition(std::string_view text, std::string_view source);

  std::vector<Sample> All(std::string_view name) const;
  // The first of that name, with that label if one is given. Null if there is none.
  const Sample* Find(std::string_view name, std::string_view label = "",
                     std::string_view text = "") const;
  // Whether there is such a sample, and it is above 0.
  bool IsSet(std::string_view name, std::string_view label = "", std::string_view text = "") const;

 private:
  std::vector<Sample> samples_;
};

}  // namespace hotconf::fleet
