#include "base/http_client/tls_settings.h"

namespace hotconf::net {

TlsOptions ReadTlsSettings(const Reader& from, const std::filesystem::path& base) {
  if (from["certFile"].present() != from["keyFile"].present()) {
    from.Fail("certFile and keyFile go together");
  }
  return {.ca = {from["caFile"].Path(base)},
          .certificate = {from["certFile"].Path(base)},
          .key = {from["keyFile"].Path(base)},
          .server_name = from["serverName"].Text(),
          .insecure = from["insecureSkipVerify"].Bool()};
}

}  // namespace hotconf::net
