#include "config/own_keys.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "base/document/scalars.h"
#include "config/fault.h"

namespace hotconf {
namespace {

constexpr std::string_view kQpsKey = "kubernetes.qps";
constexpr std::string_view kBurstKey = "kubernetes.burst";
constexpr std::string_view kLogPrefix = "log.";

// "a.b" for "log.a.b.level", and "" for "log.level".
std::optional<std::string_view> LoggerOfKey(std::string_view key) {
  constexpr std::string_view kSuffix = ".level";
  if (key == "log.level") return "";
  if (!key.starts_with(kLogPrefix) || !key.ends_with(kSuffix) ||
      key.find("..") != std::string_view::npos || key.find(' ') != std::string_view::npos) {
    return std::nullopt;
  }
  return key.substr(kLogPrefix.size(), key.size() - kLogPrefix.size() - kSuffix.size());
}

std::optional<LogLevel> ParseLogLevel(std::string_view text) {
  if (text.empty()) return LogLevel::kInfo;
  if (const auto* name = std::ranges::find(kLogLevelNames, ToLower(text));
      name != kLogLevelNames.end()) {
    return static_cast<LogLevel>(name - kLogLevelNames.begin() - 1);
  }
  const Result<int32_t> number = ParseInt32(text);
  if (!number.ok() || *number < INT8_MIN || *number > INT8_MAX) return std::nullopt;
  return std::clamp(static_cast<LogLevel>(*number), LogLevel::kDebug, LogLevel::kFatal);
}

// The schema may have given the key another type, so this goes by the text.
template <typename T>
std::optional<T> ReadOwnScalar(const Snapshot& draft, std::string_view key,
                               Result<T> (*parse)(std::string_view), Errors& errors) {
  const Value* value = draft.FindControl(key);
  if (value == nullptr) return std::nullopt;
  const Result<T> parsed = parse(Trim(value->text()));
  if (parsed.ok()) return *parsed;
  const bool refused_by_schema = !IsDocument(value->type) && value->type != ValueType::kString &&
                                 std::holds_alternative<std::monostate>(value->parsed);
  if (!refused_by_schema) ReportInEntry(*value, {parsed.error()}, errors);
  return std::nullopt;
}

}  // namespace

bool IsOwnKey(std::string_view key) { return OwnKeyRule(key) != nullptr || LoggerOfKey(key); }

const KeyRule* OwnKeyRule(std::string_view key) {
  static const KeyRule kSwitch{.type = ValueType::kBool};
  static const KeyRule kRate{.type = ValueType::kInt32, .reloadable = false};
  if (key == kHotRefreshKey) return &kSwitch;
  return key == kQpsKey || key == kBurstKey ? &kRate : nullptr;
}

OwnSettings ReadOwnSettings(const Snapshot& draft, Findings& findings) {
  OwnSettings settings;
  settings.hot_refresh =
      ReadOwnScalar(draft, kHotRefreshKey, ParseBool, findings.errors).value_or(true);
  settings.qps = ReadOwnScalar(draft, kQpsKey, ParseInt32, findings.errors);
  settings.burst = ReadOwnScalar(draft, kBurstKey, ParseInt32, findings.errors);
  for (auto any = std::ranges::lower_bound(draft.values, kLogPrefix, {}, &Value::key);
       any != draft.values.end() && (*any)->key.starts_with(kLogPrefix); ++any) {
    const std::optional<std::string_view> logger = LoggerOfKey((*any)->key);
    const Value* value = logger ? draft.FindControl((*any)->key) : nullptr;
    if (value == nullptr) continue;
    if (const auto level = ParseLogLevel(Trim(WithoutBom(value->text())))) {
      settings.log_levels.emplace(*logger, *level);
    } else {
      ReportInEntry(*value,
                    {{"not a log level, so it is skipped; write debug, info, warn or error"}},
                    findings.warnings);
    }
  }
  return settings;
}

}  // namespace hotconf
