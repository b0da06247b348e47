#pragma once

#include "base/http_server/message.h"

namespace hotconf::admin {

// One self-contained page, which fills itself from the /v1 routes.
http::Response StatusPage();

}  // namespace hotconf::admin
