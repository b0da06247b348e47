#include "agent/cli/fleet/exposition.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::fleet {
namespace {

// Consumes a label's value, up to and with its closing quote.
std::string TakeQuoted(std::string_view& rest) {
  std::string text;
  size_t at = 0;
  for (; at < rest.size() && rest[at] != '"'; ++at) {
    const bool escaped = rest[at] == '\\' && at + 1 < rest.size();
    if (escaped) ++at;
    text += escaped && rest[at] == 'n' ? '\n' : rest[at];
  }
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return text;
}

Sample ParseSample(std::string_view line) {
  Sample sample{std::string(line.substr(0, line.find_first_of("{ ")))};
  line.remove_prefix(sample.name.size());
  while (line.starts_with('{') || line.starts_with(',')) {
    const size_t equals = line.find("=\"");
    if (equals == std::string_view::npos) break;
    const std::string key(line.substr(1, equals - 1));
    line.remove_prefix(equals + 2);
    sample.labels[key] = TakeQuoted(line);
  }
  const Result<double> value = ParseFloat(Split(line, ' ').back());
  sample.value = value.ok() ? *value : 0;
  return sample;
}

}  // namespace

std::string Sample::Label(std::string_view key) const {
  const auto found = labels.find(key);
  return found == labels.end() ? "" : found->second;
}

Exposition::Exposition(std::string_view text, std::string_view source) {
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.starts_with("hotconf_") || line.starts_with("hotconf_http_")) continue;
    Sample sample = ParseSample(line);
    if (!sample.labels.contains("source") || sample.Label("source") == source) {
      samples_.push_back(std::move(sample));
    }
  }
}

std::vector<Sample> Exposition::All(std::string_view name) const {
  std::vector<Sample> named;
  std::ranges::copy_if(samples_, std::back_inserter(named),
                       [name](const Sample& sample) { return sample.name == name; });
  return named;
}

const Sample* Exposition::Find(std::string_view name, std::string_view label,
                               std::string_view text) const {
  const auto found = std::ranges::find_if(samples_, [&](const Sample& sample) {
    return sample.name == name && sample.Label(label) == text;
  });
  return found == samples_.end() ? nullptr : &*found;
}

bool Exposition::IsSet(std::string_view name, std::string_view label, std::string_view text) const {
  const Sample* sample = Find(name, label, text);
  return sample != nullptr && sample->value > 0;
}

}  // namespace hotconf::fleet
