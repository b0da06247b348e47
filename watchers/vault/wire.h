// The answers of Vault's HTTP API. Pure.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/document/document.h"
#include "base/http_client/message.h"
#include "config/source_object.h"
#include "watchers/vault/tenure.h"

namespace hotconf::vault {

// Whatever Vault itself has said, be it a refusal.
struct Answer {
  int status = 0;
  Node body;
  WallTime date;  // By the server's clock, which is the one that a certificate's end is in.
  Error refusal;  // Unless ok().
  bool token_invalid = false;  // Older servers do not tell that from a lack of rights.

  bool ok() const { return status == 200 || status == 204; }
  // Asking again would not help.
  bool declined() const { return status == 400 || status == 403; }
};
// Fails for the answer of anything else, such as a proxy's 404.
Result<Answer> DecodeAnswer(const net::Response& response, const Limits& limits);

// Each of these is for an answer that is ok(), to the request that it names.
Result<LoggedIn> DecodeLogin(const Answer& answer);
Result<Grant> DecodeTokenLookup(const Answer& answer);
Result<Duration> DecodeRenewal(const Answer& answer);
Result<Duration> DecodeLeaseLookup(const Answer& answer);

// The secrets engine that a path is in.
struct Mount {
  enum class Engine { kKv1, kKv2, kOther };

  std::string path;  // With a final slash.
  Engine engine = Engine::kOther;
};
Result<Mount> DecodeMount(const Answer& answer, std::string_view path);
// Where the secret that users know as `path` is read.
std::string ApiPath(const Mount& mount, std::string_view path);

struct Secret {
  Fetched fetched;
  std::optional<SourceObject> object;  // Nothing if it does not exist, or its version is deleted.
  std::string serial_number;           // Of a certificate that was issued.
};
// Also for a 404. `written` says that the request had data.
Result<Secret> DecodeSecret(const Answer& answer, const Mount& mount, bool written);

}  // namespace hotconf::vault
