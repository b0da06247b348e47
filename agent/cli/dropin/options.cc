#include "agent/cli/dropin/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "base/core/replace.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/http_client/message.h"

namespace hotconf::dropin {

namespace {

Result<Duration> ParseLongDuration(std::string_view text) {
  Duration days{};
  for (const auto& [unit, hours] : {std::pair{'w', 7 * 24}, std::pair{'d', 24}}) {
    const size_t end = text.find(unit);
    if (end == std::string_view::npos) continue;
    const Result<int32_t> count = ParseInt32(text.substr(0, end));
    if (!count.ok() || *count < 0 || *count > 1000) return Error{"is not a duration"};
    days += std::chrono::hours(*count * hours);
    text = end + 1 < text.size() ? text.substr(end + 1) : "0";
  }
  const Result<Duration> rest = ParseDuration(text);
  if (!rest.ok()) return rest.error();
  return days + std::min<Duration>(*rest, std::chrono::years(10));
}

}  // namespace

Options Options::Tolerant() const {
  Options tolerant = *this;
  tolerant.tolerant_ = true;
  return tolerant;
}

std::string Options::Text(std::string_view name, std::string_view fallback) const {
  const auto variable = invocation_.variables.find(name);
  const std::string text = name.starts_with("--")                    ? invocation_.flags.Text(name)
                           : variable != invocation_.variables.end() ? variable->second
                                                                     : "";
  return text.empty() ? std::string(fallback) : text;
}

std::string Options::Required(std::string_view name) const {
  if (!Has(name)) Fail(name, "is required");
  return Text(name);
}

std::vector<std::string> Options::All(std::string_view flag) const {
  std::vector<std::string> values = invocation_.flags.All(flag);
  std::erase(values, "");
  return values;
}

std::vector<std::string> Options::List(std::string_view name) const {
  const std::string text = Text(name);
  std::vector<std::string> items;
  for (const std::string_view part : Split(text, ',')) {
    const std::string_view item = Trim(part);
    if (!item.empty() && std::ranges::count(items, item) == 0) items.emplace_back(item);
  }
  return items;
}

std::string Options::OneOf(std::string_view name,
                           std::initializer_list<std::string_view> choices) const {
  const std::string text = Text(name, *choices.begin());
  for (const std::string_view choice : choices) {
    if (EqualsIgnoringCase(Trim(text), choice)) return std::string(choice);
  }
  Fail(name, fmt::format("{} is not one of: {}", Quote(text), fmt::join(choices, ", ")));
  return std::string(*choices.begin());
}

bool Options::Switch(std::string_view name) const {
  const std::string text = ToLower(Trim(Text(name, "false")));
  if (text != "true" && text != "false") Warn(name, "counts as false; write true or false");
  return text == "true";
}

int64_t Options::Int(std::string_view name, int64_t fallback, int64_t min, int64_t max) const {
  if (!Has(name)) return fallback;
  const Result<int64_t> number = ParseInt64(Trim(Text(name)));
  if (number.ok() && *number >= min && *number <= max) return *number;
  Fail(name, fmt::format("must be a whole number from {} to {}", min, max));
  return fallback;
}

Duration Options::Time(std::string_view name, Duration fallback) const {
  if (!Has(name)) return fallback;
  const Result<Duration> time = ParseLongDuration(Trim(Text(name)));
  if (time.ok() && *time >= Duration::zero()) return *time;
  Fail(name, "must be a duration, such as 30s");
  return fallback;
}

Duration Options::Seconds(std::string_view name, Duration fallback) const {
  if (!Has(name)) return fallback;
  constexpr double kYear = 365 * 24 * 3600;
  const Result<double> seconds = ParseFloat(Trim(Text(name)));
  if (seconds.ok() && *seconds >= 0 && *seconds <= kYear) {
    return std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(*seconds));
  }
  Fail(name, "must be a number of seconds, up to a year");
  return fallback;
}

std::string Options::Url(std::string_view name, std::string_view text) const {
  std::string url = ReplaceAll(std::string(Trim(text)), " ", "%20");
  const Result<void> checked = net::CheckUrl(url);
  if (checked.ok()) return url;
  Warn(name, "cannot be called: it " + checked.error().message);
  return "";
}

std::filesystem::path Options::Resolve(std::string_view path) const {
  const std::filesystem::path whole = (invocation_.directory / path).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

void Options::Fail(std::string_view name, std::string message) const {
  if (tolerant_) return Warn(name, "is ignored: " + message);
  findings_.errors.push_back({.message = std::move(message), .key = std::string(name)});
}

void Options::Warn(std::string_view name, std::string message) const {
  Error warning{.message = std::move(message), .key = std::string(name)};
  if (std::ranges::count(findings_.warnings, warning) > 0) return;
  findings_.warnings.push_back(std::move(warning));
}

void Options::Ignore(std::string_view name, std::string_view why) const {
  if (Has(name)) Warn(name, fmt::format("is ignored: {}", why));
}

}  // namespace hotconf::dropin
