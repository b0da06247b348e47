#pragma once

#include <sys/types.h>

#include <memory>

#include "base/core/files.h"
#include "base/core/result.h"
#include "base/http_server/address.h"

namespace hotconf::http {

// A socket that listens without blocking. A Unix one is for its owner alone, and its file goes
// with it.
class ListeningSocket {
 public:
  // Replaces the file of a Unix socket that nobody listens on any more, but no other file. Waits a
  // second for an address that is in use.
  static Result<std::unique_ptr<ListeningSocket>> Open(const Address& address);
  ListeningSocket(UniqueFd socket, Address address);
  ListeningSocket(const ListeningSocket&) = delete;
  ListeningSocket& operator=(const ListeningSocket&) = delete;
  ~ListeningSocket();

  int fd() const { return socket_.get(); }
  // With the port that the system chose.
  const Address& address() const { return address_; }
  // Not valid if it failed; errno then says why.
  UniqueFd Accept() const;

 private:
  UniqueFd socket_;
  Address address_;
  ino_t inode_;  // Of the socket's file, which is not removed if another has taken its place.
};

}  // namespace hotconf::http
