#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"

namespace hotconf {
namespace {

std::string_view LevelName(LogLevel level) {
  constexpr std::array kNames = {"debug", "info", "warn", "error", "dpanic", "panic", "fatal"};
  return kNames.at(static_cast<int>(level) + 1);
}

bool IsBareWord(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return c > ' ' && c < '\x7f' && c != '"' && c != '=' && c != '\\';
  });
}

}  // namespace

LogField LogField::Raw(std::string_view field, std::string_view json) {
  LogField raw(field, json);
  raw.is_json = true;
  return raw;
}

void Logger::Write(LogLevel level, std::string_view text, Fields fields) const {
  if (Enabled(level)) log_->Write(level, name_, text, fields);
}

Log::Sink Log::StandardError() {
  auto out =
      std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  out->set_pattern("%v");
  return [out](LogLevel, std::string_view line) { out->log(spdlog::level::info, line); };
}

Logger Log::Get(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto& [kept_name, level] = *loggers_.try_emplace(std::string(name), LevelOf(name)).first;
  return {*this, kept_name, level};
}

void Log::SetLevels(LogLevels levels) {
  const std::lock_guard lock(mutex_);
  levels_ = std::move(levels);
  for (auto& [name, level] : loggers_) level = LevelOf(name);
}

LogLevel Log::LevelOf(std::string_view name) const {
  while (true) {
    if (const auto set = levels_.find(name); set != levels_.end()) return set->second;
    if (name.empty()) return LogLevel::kInfo;
    const size_t dot = name.rfind('.');
    name = name.substr(0, dot == std::string_view::npos ? 0 : dot);
  }
}

void Log::Write(LogLevel level, std::string_view logger, std::string_view text,
                Logger::Fields fields) const {
  if (!sink_) return;
  const std::string time = FormatTime(WallNow(), 6);
  std::string line;
  if (format_ == LogFormat::kJson) {
    line = fmt::format(R"({{"time":"{}","level":"{}","logger":"{}","msg":{})", time,
                       LevelName(level), logger, DumpJson(text));
    for (const LogField& field : fields) {
      line += fmt::format(R"(,"{}":{})", field.name,
                          field.is_json ? field.value : DumpJson(field.value));
    }
    line += '}';
  } else {
    line = fmt::format("{} {:5} {}: {}", time, LevelName(level), logger, Printable(text));
    for (const LogField& field : fields) {
      const bool bare = field.is_json || IsBareWord(field.value);
      line += fmt::format(" {}={}", field.name, bare ? field.value : DumpJson(field.value));
    }
  }
  sink_(level, line);
}

}  // namespace hotconf
