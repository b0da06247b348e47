#include "agent/cli/dropin/web_config.h"

#include <crypt.h>

#include <memory>
#include <set>

#include "base/core/hash.h"
#include "base/core/text.h"
#include "base/document/document.h"
#include "base/document/reader.h"

namespace hotconf::dropin {
namespace {

constexpr std::string_view kWebConfigFlag = "--web-config-file";

Result<Node> LoadWebConfig(const Invocation& invocation, const std::filesystem::path& file) {
  const Result<std::string> text = invocation.read_file(file);
  return text.ok() ? ParseDocument(*text) : text.error();
}

// `name` gives PEM text, and NAME_file a file of it. Empty if neither is there.
std::string PemFile(const Options& options, const Reader& tls, const std::string& name,
                    const std::filesystem::path& base) {
  const std::string text = tls[name].Text();
  const std::string file = tls[name + "_file"].Text();
  if (!file.empty()) return (base / file).lexically_normal();
  if (text.empty()) return "";
  const Result<std::filesystem::path> held = options.invocation().file_with(text);
  options.Check(kWebConfigFlag, held);
  return held.ok() ? held->native() : "";
}

void AddTls(const Options& options, const Reader& tls, const std::filesystem::path& base,
            Json& listener) {
  const std::string certificate = PemFile(options, tls, "cert", base);
  const std::string key = PemFile(options, tls, "key", base);
  const std::string clients = tls["client_auth_type"].Text();
  if (certificate.empty() && key.empty() && clients.empty()) return;
  if (certificate.empty() || key.empty()) return tls.Fail("needs a certificate and a key");
  listener["tls"] = {{"certFile", certificate}, {"keyFile", key}};
  // Under every other type, a client that can prove nothing is served too.
  if (clients != "RequireAndVerifyClientCert") return;
  const std::string authority = PemFile(options, tls, "client_ca", base);
  listener["tls"]["clientCAFile"] =
      authority.empty() ? "/etc/ssl/certs/ca-certificates.crt" : authority;
}

void WarnOfTheRest(const Options& options, const Reader& section,
                   const std::set<std::string_view>& heeded) {
  for (const Reader& member : section.Members()) {
    if (heeded.contains(member.name()) || !member.present()) continue;
    options.Warn(kWebConfigFlag, Quote(member.path()) + " is ignored");
  }
}

// Reads the file for each request, as the original does. One thread at a time.
class Passwords {
 public:
  Passwords(Invocation invocation, std::filesystem::path file)
      : invocation_(std::move(invocation)), file_(std::move(file)) {}

  bool Admit(std::string_view authorization) {
    const Result<Node> config = LoadWebConfig(invocation_, file_);
    if (!config.ok()) return false;
    const Node* users = config->Find("basic_auth_users");
    if (users == nullptr || users->is_null() || (users->is_map() && users->children.empty()))
      return true;
    constexpr std::string_view kScheme = "Basic ";
    if (!EqualsIgnoringCase(authorization.substr(0, kScheme.size()), kScheme)) return false;
    const std::string pair = Base64Decode(authorization.substr(kScheme.size())).value_or("");
    const size_t colon = pair.find(':');
    const Node* hash = colon != pair.npos ? users->Find(pair.substr(0, colon)) : nullptr;
    return hash != nullptr && Matches(pair.substr(colon + 1), hash->text);
  }

 private:
  bool Matches(const std::string& password, const std::string& hash) {
    std::string proof = HmacSha256(hash, password);
    if (proven_.contains(proof)) return true;
    const auto scratch = std::make_unique<crypt_data>();
    const char* made = crypt_rn(password.c_str(), hash.c_str(), scratch.get(), sizeof(crypt_data));
    if (made == nullptr || Sha256(made) != Sha256(hash)) return false;
    constexpr size_t kMostProofs = 100;
    if (proven_.size() >= kMostProofs) proven_.clear();
    proven_.insert(std::move(proof));
    return true;
  }

  const Invocation invocation_;
  const std::filesystem::path file_;
  std::set<std::string> proven_;  // bcrypt is made to be slow.
};

}  // namespace

void ReadWebConfig(const Options& options, Translation& result) {
  if (!options.Has(kWebConfigFlag)) return;
  const std::filesystem::path file = options.Resolve(options.Text(kWebConfigFlag));
  const Result<Node> config = LoadWebConfig(options.invocation(), file);
  if (!config.ok()) return options.Check(kWebConfigFlag, config);
  Errors errors;
  const Reader root(*config, errors);
  AddTls(options, root["tls_server_config"], file.parent_path(), result.agent_file["metrics"]);
  WarnOfTheRest(options, root, {"tls_server_config", "basic_auth_users"});
  WarnOfTheRest(
      options, root["tls_server_config"],
      {"cert", "cert_file", "key", "key_file", "client_ca", "client_ca_file", "client_auth_type"});
  for (const Error& error : errors) options.Fail(kWebConfigFlag, error.ToString());
  result.listener.admits = [passwords = std::make_shared<Passwords>(options.invocation(), file)](
                               const std::string& authorization) {
    return passwords->Admit(authorization);
  };
}

}  // namespace hotconf::dropin
