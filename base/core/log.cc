#include "base/core/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>

#include "base/core/json_string.h"
#include "base/core/text.h"
#include "base/core/time.h"

namespace hotconf {
namespace {

std::string_view LevelName(LogLevel level) {
  return kLogLevelNames.at(static_cast<int>(level) + 1);
}

bool IsBareWord(std::string_view text) {
  const auto is_plain = [](char c) {
    return c > ' ' && c <= '~' && c != '"' && c != '\\' && c != '=';
  };
  return !text.empty() && std::ranges::all_of(text, is_plain);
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
  const bool json = format_ == LogFormat::kJson;
  std::string line;
  line.reserve(256);
  if (json) {
    line.append(R"({"time":")").append(time).append(R"(","level":")").append(LevelName(level));
    line.append(R"(","logger":")").append(logger).append(R"(","msg":)");
    AppendJsonString(line, text);
  } else {
    line += fmt::format("{} {:5} {}: {}", time, LevelName(level), logger, Printable(text));
  }
  for (const LogField& field : fields) {
    line.append(json ? ",\"" : " ").append(field.name).append(json ? "\":" : "=");
    if (field.is_json || (!json && IsBareWord(field.value))) {
      line += field.value;
    } else {
      AppendJsonString(line, field.value);
    }
  }
  if (json) line += '}';
  sink_(level, line);
}

}  // namespace hotconf
