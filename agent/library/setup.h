#pragma once

#include "agent/engine/settings/engine_settings.h"
#include "base/core/log.h"
#include "hotconf/options.h"

namespace hotconf::library {

// With the engine's rules. Reads the schema's file; throws ConfigError with every mistake found.
EngineSettings SettingsOf(const ConfigOptions& options);

Log::Sink SinkOf(const ConfigOptions& options);

}  // namespace hotconf::library
