#include "base/kube/credentials.h"

#include <algorithm>
#include <utility>

namespace hotconf::kube {
namespace {

// A credential is renewed this long before it expires, which allows for clocks that differ.
constexpr WallTime::duration kExpiryMargin = std::chrono::seconds(30);

WallTime RenewalTime(const ExecCredential& credential) {
  if (!credential.expires) return WallTime::max();
  const WallTime now = WallNow();
  const WallTime expires = std::max(*credential.expires, now);
  return expires - std::min(kExpiryMargin, (expires - now) / 4);
}

}  // namespace

Result<std::unique_ptr<Credentials>> Credentials::Open(Loop& loop, const ClientOptions& options,
                                                       const Surroundings& surroundings) {
  Result<Access> access = FindAccess(options, surroundings);
  if (!access.ok()) return access.error();
  return std::make_unique<Credentials>(loop, options, surroundings, *std::move(access));
}

Credentials::Credentials(Loop& loop, ClientOptions options, Surroundings surroundings,
                         Access access)
    : loop_(loop),
      options_(std::move(options)),
      surroundings_(std::move(surroundings)),
      access_(std::move(access)) {
  // `kubectl config use-context` must not move a running agent to another cluster.
  options_.context = access_.context;
}

std::string Credentials::DefaultNamespace() const {
  return kube::DefaultNamespace(options_, surroundings_, access_);
}

void Credentials::Attend(Terminal terminal) {
  constexpr Duration kTimeToSignIn = std::chrono::minutes(15);
  terminal_ = terminal;
  if (options_.exec_timeout == ClientOptions().exec_timeout) options_.exec_timeout = kTimeToSignIn;
}

void Credentials::Get(Done done) {
  if (doubted_ && std::chrono::steady_clock::now() >= reread_at_) Reread();
  if (!access_.exec || (issued_ && WallNow() < renew_at_)) return done(Current());
  waiting_.push_back(std::move(done));
  if (plugin_) return;
  const auto command =
      PluginCommand(*access_.exec, access_.identity, options_.exec_timeout, terminal_);
  if (!command.ok()) return OnPluginResult(command.error());
  plugin_ = std::make_unique<Process>(
      loop_, *command, [this, plugin = *access_.exec](const Result<ProcessResult>& run) {
        OnPluginResult(ReadPluginResult(plugin, run));
      });
}

void Credentials::Doubt(bool refused) {
  doubted_ = true;
  if (refused) issued_.reset();
}

// A kubeconfig that is broken just now, or that names another server, changes nothing.
void Credentials::Reread() {
  doubted_ = false;
  if (access_.context.empty()) return;  // A service account stays one.
  reread_at_ = std::chrono::steady_clock::now() + options_.retry_delay;
  Result<Access> access = FindAccess(options_, surroundings_);
  if (access.ok() && access->identity.server == server()) access_ = *std::move(access);
}

Result<Identity> Credentials::Current() const {
  Identity identity = access_.identity;
  if (options_.insecure) {
    identity.tls.insecure = true;
    identity.tls.ca = {};
  }
  if (access_.exec && issued_) {
    identity.token = issued_->token;
    identity.tls.certificate = {.text = issued_->certificate};
    identity.tls.key = {.text = issued_->key};
  } else if (!access_.token_file.empty()) {
    Result<std::string> token = net::ReadTokenFile(access_.token_file);
    if (!token.ok() && identity.token.empty()) return token.error();
    if (token.ok()) identity.token = *std::move(token);
  }
  return identity;
}

void Credentials::OnPluginResult(Result<ExecCredential> credential) {
  plugin_.reset();
  if (credential.ok()) {
    renew_at_ = RenewalTime(*credential);
    issued_ = *credential;
  } else {
    Doubt(/*refused=*/true);
  }
  const Result<Identity> identity = credential.ok() ? Current() : credential.error();
  for (const Done& done : std::exchange(waiting_, {})) done(identity);
}

}  // namespace hotconf::kube
