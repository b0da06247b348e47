#include "agent/host/admin/status_page.h"

namespace hotconf::admin {

http::Response StatusPage() {
  static constexpr std::string_view kPage =
#include "status_page.html.inc"
      ;
  return {.content_type = "text/html; charset=utf-8",
          .slices = {kPage},
          // The page can reach nothing but this agent, and its script cannot turn text into markup.
          .headers = {{"Content-Security-Policy",
                       "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
                       "img-src data:; connect-src 'self'; frame-ancestors 'none'; "
                       "require-trusted-types-for 'script'"}}};
}

}  // namespace hotconf::admin
