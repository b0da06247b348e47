#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/http_server/message.h"

namespace hotconf::http {

// Why the server itself ends a request.
struct Refusal {
  int status = 0;
  std::string reason;
};

// Reads one request. The outcome does not depend on how its bytes are cut into pieces.
class RequestParser {
 public:
  enum class Step {
    kNeedMore,
    kHead,  // Once, before the body is read and before its size is checked.
    kDone,
    kRefused,
  };

  RequestParser(size_t head_limit, size_t body_limit);
  RequestParser(const RequestParser&) = delete;
  RequestParser& operator=(const RequestParser&) = delete;
  ~RequestParser();

  // Removes what it has used from `input`; the caller offers the rest again, with what follows it.
  // After kNeedMore the rest is shorter than `head_limit`. kDone and kRefused are final.
  Step Feed(std::string_view& input);

  Request& request();
  // Requires kRefused.
  const Refusal& refusal() const;
  // These require kHead.
  bool has_body() const;
  bool keep_alive() const;
  bool expects_continue() const;

 private:
  class Beast;
  std::unique_ptr<Beast> beast_;
};

}  // namespace hotconf::http
