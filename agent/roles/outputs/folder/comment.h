// hotconf's own files in an output's folder are one comment line of JSON, so that a program which
// reads every file there as its configuration finds nothing in them.
#pragma once

#include <string>
#include <string_view>

#include "base/core/json_fwd.h"
#include "base/core/result.h"

namespace hotconf::folder {

std::string AsComment(const Json& json);
// Takes plain JSON too.
Result<Json> ParseComment(std::string_view text);

}  // namespace hotconf::folder
