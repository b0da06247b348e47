#pragma once

#include <filesystem>

#include "base/document/reader.h"
#include "base/http_client/message.h"

namespace hotconf::net {

// Reads caFile, certFile, keyFile, serverName and insecureSkipVerify, and ignores other keys.
TlsOptions ReadTlsSettings(const Reader& from, const std::filesystem::path& base);

}  // namespace hotconf::net
