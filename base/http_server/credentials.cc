#include "base/http_server/credentials.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/files.h"
#include "base/core/hash.h"
#include "base/core/text.h"
#include "base/http_server/openssl.h"

namespace hotconf::http {
namespace {

constexpr size_t kLargestPemFile = 16 * kMiB;  // Some 70 times a bundle of every public CA.

struct PemSet {
  std::string chain;
  std::string key;
  std::string client_cas;

  bool operator==(const PemSet&) const = default;
};

Result<PemSet> ReadPemSet(const TlsOptions& files) {
  PemSet set;
  for (const auto& [path, text] :
       {std::pair(&files.cert_file, &set.chain), std::pair(&files.key_file, &set.key),
        std::pair(&files.client_ca_file, &set.client_cas)}) {
    if (path->empty()) continue;
    Result<std::string> read = ReadFile(*path, kLargestPemFile);
    if (!read.ok()) return read.error();
    *text = *std::move(read);
  }
  return set;
}

Error PemError(const std::filesystem::path& file, std::string message) {
  if (const std::string reason = TakeSslError(); !reason.empty()) message += " (" + reason + ")";
  return {.message = std::move(message), .source = file};
}

SslOwner<BIO> PemReader(std::string_view text) {
  text = WithoutBom(text);
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

// Without this, OpenSSL asks for a passphrase on the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Result<std::vector<SslOwner<X509>>> ParseCertificates(std::string_view text,
                                                      const std::filesystem::path& file) {
  const SslOwner<BIO> reader = PemReader(text);
  std::vector<SslOwner<X509>> certificates;
  while (X509* const next = PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return PemError(file, "holds a certificate that is damaged or cut short");
  }
  ERR_clear_error();
  if (certificates.empty()) return PemError(file, "holds no certificate; it must be in PEM form");
  return certificates;
}

Result<void> UseIdentity(SSL_CTX* context, const PemSet& set, const TlsOptions& files) {
  const auto chain = ParseCertificates(set.chain, files.cert_file);
  if (!chain.ok()) return chain.error();
  const SslOwner<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(PemReader(set.key).get(), nullptr, NoPassphrase, nullptr),
      EVP_PKEY_free);
  if (!key) {
    return PemError(files.key_file, "holds no private key in PEM form without a passphrase");
  }
  if (X509_check_private_key(chain->front().get(), key.get()) != 1) {
    return PemError(files.key_file,
                    "is not the key of the first certificate in " + files.cert_file.native());
  }
  bool usable = SSL_CTX_use_cert_and_key(context, chain->front().get(), key.get(), nullptr, 1) == 1;
  for (size_t i = 1; i < chain->size(); ++i) {
    usable = usable && SSL_CTX_add1_chain_cert(context, (*chain)[i].get()) == 1;
  }
  if (!usable) return PemError(files.cert_file, "cannot be used for TLS");
  return {};
}

Result<void> RequireClientCertificates(SSL_CTX* context, const PemSet& set,
                                       const TlsOptions& files) {
  const auto authorities = ParseCertificates(set.client_cas, files.client_ca_file);
  if (!authorities.ok()) return authorities.error();
  X509_STORE* const trusted = SSL_CTX_get_cert_store(context);
  for (const SslOwner<X509>& authority : *authorities) {
    if (X509_STORE_add_cert(trusted, authority.get()) != 1) {
      return PemError(files.client_ca_file, "cannot be used to verify clients");
    }
  }
  // As in Go, an intermediate CA in the file is trusted without its root.
  X509_STORE_set_flags(trusted, X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return {};
}

int ChooseHttp1(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* size,
                const unsigned char* offered, unsigned int offered_size, void* /*data*/) {
  static constexpr unsigned char kSpoken[] = "\x08http/1.1";
  unsigned char* match = nullptr;
  if (SSL_select_next_proto(&match, size, kSpoken, sizeof(kSpoken) - 1, offered, offered_size) !=
      OPENSSL_NPN_NEGOTIATED) {
    return SSL_TLSEXT_ERR_NOACK;
  }
  *chosen = match;
  return SSL_TLSEXT_ERR_OK;
}

bool UseProfile(SSL_CTX* context, TlsProfile profile) {
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(
      context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_alpn_select_cb(context, ChooseHttp1, nullptr);
  // Sessions resume from tickets alone. Those take no memory here, and die with the context, so a
  // client of a removed CA cannot come back on one.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  // Without one, a client that resumes under verification gets an internal error.
  static constexpr unsigned char kSessionContext[] = "hotconf";
  SSL_CTX_set_session_id_context(context, kSessionContext, sizeof(kSessionContext));

  if (SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1) return false;
  if (profile == TlsProfile::kModern) {
    return SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") == 1;
  }
  return SSL_CTX_set_cipher_list(
             context, "ECDHE-RSA-AES256-GCM-SHA384:ECDHE-ECDSA-AES256-GCM-SHA384") == 1 &&
         SSL_CTX_set1_groups_list(context, "P-521:P-384:P-256") == 1;
}

Result<SslOwner<SSL_CTX>> MakeContext(const PemSet& set, const TlsOptions& files,
                                      TlsProfile profile) {
  ERR_clear_error();
  SslOwner<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context || !UseProfile(context.get(), profile)) {
    return Error{"cannot set up TLS: " + TakeSslError(), ErrorCode::kUnavailable};
  }
  Result<void> used = UseIdentity(context.get(), set, files);
  if (used.ok() && !files.client_ca_file.empty()) {
    used = RequireClientCertificates(context.get(), set, files);
  }
  if (!used.ok()) return used.error();
  return context;
}

WallTime ExpiryOf(const X509* certificate) {
  std::tm end{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end);
  // "Never" is written as the year 9999, which is past the clock's range.
  const std::time_t last = std::chrono::system_clock::to_time_t(WallTime::max());
  return std::chrono::system_clock::from_time_t(std::min(timegm(&end), last));
}

}  // namespace

Result<bool> Credentials::Refresh(const TlsOptions& files) {
  const Result<PemSet> set = ReadPemSet(files);
  if (!set.ok()) return set.error();
  std::string digest = Digest()
                           .Add(set->chain)
                           .Add(set->key)
                           .Add(files.client_ca_file.native())
                           .Add(set->client_cas)
                           .Finish();
  if (digest == digest_) return false;

  Result<SslOwner<SSL_CTX>> context = MakeContext(*set, files, profile_);
  if (!context.ok()) return context.error();
  // A swap of the whole folder between two reads could have paired the old key with the new CAs.
  if (const Result<PemSet> again = ReadPemSet(files); context_ && !(again.ok() && *again == *set)) {
    return false;
  }
  context_ = *std::move(context);
  digest_ = std::move(digest);
  expiry_ = ExpiryOf(SSL_CTX_get0_certificate(context_.get()));
  return true;
}

std::string Credentials::serial() const {
  const X509* const certificate = SSL_CTX_get0_certificate(context_.get());
  const SslOwner<BIGNUM> number(ASN1_INTEGER_to_BN(X509_get0_serialNumber(certificate), nullptr),
                                BN_free);
  const SslOwner<char> digits(BN_bn2hex(number.get()), [](char* text) { OPENSSL_free(text); });
  return digits.get();
}

}  // namespace hotconf::http
