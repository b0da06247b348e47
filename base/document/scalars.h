// Scalars by Go's grammar, exactly: no surrounding space. Errors never quote the text, which may
// be a secret.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf {

Result<bool> ParseBool(std::string_view text);
Result<int32_t> ParseInt32(std::string_view text);
Result<int64_t> ParseInt64(std::string_view text);
// Finite decimal numbers, with an optional exponent.
Result<double> ParseFloat(std::string_view text);
Result<Duration> ParseDuration(std::string_view text);

// As Go prints it: "1m30s", "1.5ms", "0s".
std::string FormatDuration(Duration duration);

}  // namespace hotconf
