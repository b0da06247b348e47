#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/http_server/message.h"

namespace hotconf::http {

// What a connection has yet to send. Small pieces are joined, so that a usual reply is one write
// and one TLS record; large ones are sent from where they are.
class Output {
 public:
  // Nothing to send.
  Output() = default;
  // `head_only` leaves out the body, for HEAD.
  Output(Response response, bool keep_alive, bool head_only);
  // "100 Continue".
  static Output Continue();

  // The next bytes to write, or none if all is sent. They stay the same until Advance().
  std::string_view Next();
  void Advance(size_t sent);

  // What it holds, apart from what the slices point to.
  size_t owned_bytes() const;

 private:
  // Of the piece in turn: the body, or else a slice. Empty only at the end.
  std::string_view Unsent();
  void Join();

  Response response_;
  size_t piece_ = 0;  // 0 is the body, and the slices follow.
  size_t piece_sent_ = 0;
  std::string joined_;  // Goes before the pieces.
  size_t joined_sent_ = 0;
  bool writing_piece_ = false;
};

}  // namespace hotconf::http
