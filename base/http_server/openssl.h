// What the files that use OpenSSL share. For .cc files only.
#pragma once

#include <openssl/err.h>

#include <memory>
#include <string>

namespace hotconf::http {

template <typename T>
using SslOwner = std::unique_ptr<T, void (*)(T*)>;

// The first reason in this thread's error queue, which is then cleared. Empty if there is none.
inline std::string TakeSslError() {
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "";
}

}  // namespace hotconf::http
