#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace hotconf {

// "queues.yaml" for "queues.yaml.gz", in any letter case. Nothing for "gz", ".gz" or "a/.gz".
std::optional<std::string_view> WithoutGzipSuffix(std::string_view name);

// One or more whole gzip members, and nothing after them. Fails with kLimit past `max_bytes`.
Result<std::string> Gunzip(std::string_view packed, size_t max_bytes);

}  // namespace hotconf
