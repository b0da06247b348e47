#pragma once

#include <memory>
#include <string>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/http_server/options.h"

struct ssl_ctx_st;

namespace hotconf::http {

// A listener's certificate, key and client CAs. They change only together, and only to a set that
// fits, so a rotation that writes one file after the other fails no handshake. One thread.
class Credentials {
 public:
  explicit Credentials(TlsProfile profile) : profile_(profile) {}

  // Reads the files, and returns whether it took a new set. Cheap if they are as they were. After
  // an error, which names the file, the last good set stays.
  Result<bool> Refresh(const TlsOptions& files);

  // These require a Refresh() that succeeded.
  ssl_ctx_st& context() const { return *context_; }
  std::string serial() const;
  WallTime expiry() const { return expiry_; }

 private:
  const TlsProfile profile_;
  std::shared_ptr<ssl_ctx_st> context_;
  std::string digest_;  // Of the set in `context_`.
  WallTime expiry_;
};

}  // namespace hotconf::http
