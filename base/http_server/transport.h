#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/core/files.h"

struct bio_st;
struct ssl_st;
struct ssl_ctx_st;

namespace hotconf::http {

// An accepted socket, under TLS or not. It never blocks, and never raises SIGPIPE. It moves only so
// many bytes in one turn, so that a fast peer cannot keep the loop from the others.
class Transport {
 public:
  enum class State { kOk, kNeedsRead, kNeedsWrite, kEnded };
  struct Progress {
    State state;
    size_t bytes = 0;  // Above zero after a read or write that is kOk.
  };

  // `tls` is null for plain HTTP.
  Transport(UniqueFd socket, ssl_ctx_st* tls);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  int fd() const { return socket_.get(); }
  bool secure() const { return ssl_ != nullptr; }
  // Whether the peer has sent anything at all.
  bool heard() const { return heard_; }
  // After kEnded: what was wrong with TLS. Empty if the peer just left.
  const std::string& failure() const { return failure_; }

  // Renews the allowance of bytes. Unless `readable`, this turn does not try the socket for input.
  void BeginTurn(bool readable);
  // Requires secure().
  State Handshake();
  Progress Read(std::span<char> buffer);
  // Unless it was kOk, the next call must pass the same bytes.
  Progress Write(std::string_view bytes);
  // Tells the peer that no more will come. What Read() gives after this is only fit to discard.
  void EndWriting();

 private:
  static bio_st* NewBio(Transport& transport);
  Progress Receive(std::span<char> buffer);
  Progress Send(std::string_view bytes);
  Progress AfterTls(int result, size_t bytes);

  UniqueFd socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  size_t may_receive_ = 0;
  size_t may_send_ = 0;
  bool heard_ = false;
  bool broken_ = false;
  std::string failure_;
};

}  // namespace hotconf::http
