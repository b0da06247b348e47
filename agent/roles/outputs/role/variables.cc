#include "agent/roles/outputs/role/variables.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/core/text.h"
#include "base/formats/env_names.h"
#include "config/fault.h"

namespace hotconf::outputs {
namespace {

// The kernel's limit on NAME=value, with its final zero.
constexpr size_t kMaxVariableBytes = 128 * kKiB;

// By these the loader, a shell or a common runtime chooses what code to run, or whom to trust.
constexpr std::string_view kSteeringVariables =
    "PATH HOME SHELL TMPDIR LD_* GCONV_PATH GLIBC_TUNABLES LOCPATH NLSPATH HOSTALIASES "
    "BASH_ENV BASHOPTS SHELLOPTS ZDOTDIR CDPATH IFS PS4 PROMPT_COMMAND "
    "PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONWARNINGS PYTHONINSPECT "
    "NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NODE_TLS_REJECT_UNAUTHORIZED "
    "PERL5OPT PERL5LIB PERL5DB PERLLIB RUBYOPT RUBYLIB GEM_PATH GEM_HOME BUNDLE_GEMFILE "
    "CLASSPATH JAVA_HOME JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS "
    "LUA_INIT* LUA_PATH* LUA_CPATH* PHPRC PHP_INI_SCAN_DIR ERL_*FLAGS "
    "DOTNET_STARTUP_HOOKS CORECLR_PROFILER* GIT_SSH* GIT_EXEC_PATH GIT_CONFIG* "
    "OPENSSL_CONF OPENSSL_ENGINES OPENSSL_MODULES SSL_CERT_FILE SSL_CERT_DIR SSLKEYLOGFILE "
    "CURL_CA_BUNDLE REQUESTS_CA_BUNDLE HTTP_PROXY HTTPS_PROXY ALL_PROXY";

bool Steers(std::string_view name) {
  static const std::vector<std::string_view> globs = Split(kSteeringVariables, ' ');
  return std::ranges::any_of(globs,
                             [name](std::string_view glob) { return MatchesGlob(glob, name); });
}

// Empty if there is none.
std::string VariableFault(const std::string& name, const std::string& text,
                          const child::VariableOptions& options) {
  if (!IsEnvName(name)) return "cannot name a variable without --env-prefix";
  if (Steers(name) && std::ranges::count(options.allowed, name) == 0) {
    return fmt::format(
        "would set {0}, which decides what a program runs or trusts; rename the key, use "
        "--env-prefix, or allow it with --env-allow {0}",
        name);
  }
  if (text.find('\0') != std::string::npos) return "has a zero byte, which no variable can hold";
  if (name.size() + text.size() + 2 > kMaxVariableBytes) {
    return "is too long for a variable, which Linux limits to 128 KiB";
  }
  return "";
}

}  // namespace

folder::Files VariablesOf(std::span<const ValuePtr> values, const child::VariableOptions& options,
                          Errors& errors) {
  folder::Files files;
  std::map<std::string, std::string_view> keys;  // By variable.
  for (const ValuePtr& value : values) {
    const std::string name = EnvName(value->key, {options.prefix});
    const auto [other, fresh] = keys.emplace(name, value->key);
    std::string fault = fresh ? VariableFault(name, *value->written(), options)
                              : fmt::format("would be the variable {}, and so would {}", name,
                                            Quote(other->second));
    if (fault.empty()) {
      files.push_back({name, value->written()});
    } else {
      errors.push_back(FaultIn(*value, std::move(fault)));
    }
  }
  return files;
}

}  // namespace hotconf::outputs
