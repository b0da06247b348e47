#include "base/http_server/transport.h"

#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <utility>

#include "base/http_server/openssl.h"

namespace hotconf::http {
namespace {

constexpr size_t kBytesPerTurn = 128 * kKiB;  // About 0.1 ms of copying and cryptography.

constexpr std::string_view kPlainTextAdvice =
    "HTTP/1.0 400 Bad Request\r\nContent-Type: text/plain\r\n\r\nthis port speaks TLS; use https\n";

bool WouldBlock() { return errno == EAGAIN || errno == EINTR; }

// Reports `progress` in the way that OpenSSL expects of a BIO.
int ToBioResult(BIO* bio, Transport::Progress progress, size_t* bytes) {
  BIO_clear_retry_flags(bio);
  if (progress.state == Transport::State::kNeedsRead) BIO_set_retry_read(bio);
  if (progress.state == Transport::State::kNeedsWrite) BIO_set_retry_write(bio);
  *bytes = progress.bytes;
  return progress.state == Transport::State::kOk ? 1 : 0;
}

}  // namespace

Transport::Transport(UniqueFd socket, SSL_CTX* tls)
    : socket_(std::move(socket)), ssl_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free) {
  if (tls == nullptr) return;
  BIO* const bio = ssl_ ? NewBio(*this) : nullptr;
  if (bio == nullptr) throw std::bad_alloc();
  SSL_set_bio(ssl_.get(), bio, bio);
  SSL_set_accept_state(ssl_.get());
}

Transport::~Transport() = default;

BIO* Transport::NewBio(Transport& transport) {
  static const BIO_METHOD* const kMethod = [] {
    BIO_METHOD* const method =
        BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "transport");
    BIO_meth_set_read_ex(method, [](BIO* bio, char* data, size_t size, size_t* bytes) {
      auto* const owner = static_cast<Transport*>(BIO_get_data(bio));
      return ToBioResult(bio, owner->Receive({data, size}), bytes);
    });
    BIO_meth_set_write_ex(method, [](BIO* bio, const char* data, size_t size, size_t* bytes) {
      auto* const owner = static_cast<Transport*>(BIO_get_data(bio));
      return ToBioResult(bio, owner->Send({data, size}), bytes);
    });
    BIO_meth_set_ctrl(method, [](BIO* /*bio*/, int command, long /*number*/, void* /*data*/) {
      return command == BIO_CTRL_FLUSH ? 1L : 0L;
    });
    return method;
  }();
  BIO* const bio = BIO_new(kMethod);
  if (bio != nullptr) BIO_set_data(bio, &transport);
  return bio;
}

void Transport::BeginTurn(bool readable) {
  may_receive_ = readable ? kBytesPerTurn : 0;
  may_send_ = kBytesPerTurn;
  // An error that other code left on this thread would pass for one of this connection.
  if (ssl_ && ERR_peek_error() != 0) ERR_clear_error();
}

Transport::State Transport::Handshake() { return AfterTls(SSL_do_handshake(ssl_.get()), 0).state; }

Transport::Progress Transport::Read(std::span<char> buffer) {
  if (!ssl_) return Receive(buffer);
  if (may_receive_ == 0 && SSL_has_pending(ssl_.get()) == 0) return {State::kNeedsRead};
  size_t bytes = 0;
  const int result = SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &bytes);
  return AfterTls(result, bytes);
}

Transport::Progress Transport::Write(std::string_view bytes) {
  if (!ssl_) return Send(bytes);
  size_t written = 0;
  const int result = SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &written);
  return AfterTls(result, written);
}

void Transport::EndWriting() {
  if (ssl_ && !broken_ && SSL_is_init_finished(ssl_.get()) == 1) {
    SSL_shutdown(ssl_.get());
    ERR_clear_error();
  }
  ssl_.reset();
  shutdown(socket_.get(), SHUT_WR);
}

Transport::Progress Transport::Receive(std::span<char> buffer) {
  if (may_receive_ == 0) return {State::kNeedsRead};
  const ssize_t result = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (result <= 0) return {result < 0 && WouldBlock() ? State::kNeedsRead : State::kEnded};
  const auto bytes = static_cast<size_t>(result);
  heard_ = true;
  // A short read has emptied the socket, so the next would be a system call for nothing.
  may_receive_ = bytes < buffer.size() ? 0 : may_receive_ - std::min(may_receive_, bytes);
  return {State::kOk, bytes};
}

Transport::Progress Transport::Send(std::string_view bytes) {
  if (may_send_ == 0) return {State::kNeedsWrite};
  const ssize_t result =
      send(socket_.get(), bytes.data(), std::min(bytes.size(), kBytesPerTurn), MSG_NOSIGNAL);
  if (result < 0) return {WouldBlock() ? State::kNeedsWrite : State::kEnded};
  const auto sent = static_cast<size_t>(result);
  may_send_ -= std::min(may_send_, sent);
  return {State::kOk, sent};
}

Transport::Progress Transport::AfterTls(int result, size_t bytes) {
  if (result == 1) return {State::kOk, bytes};
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return {State::kNeedsRead};
  if (error == SSL_ERROR_WANT_WRITE) return {State::kNeedsWrite};
  broken_ = error != SSL_ERROR_ZERO_RETURN;
  if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST) Send(kPlainTextAdvice);
  failure_ = TakeSslError();
  if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
    failure_ = std::string("client certificate: ") + X509_verify_cert_error_string(verdict);
  }
  return {State::kEnded};
}

}  // namespace hotconf::http
