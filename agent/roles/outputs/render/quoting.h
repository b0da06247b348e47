#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"

namespace hotconf::render {

enum class Quoting {
  kNone,
  kJson,
  kYaml,
  kShell,  // One word for a POSIX shell.
};

inline constexpr const char* kNotUtf8 =
    "is not UTF-8 text, which is all that JSON and YAML can hold";

// `text` in a form that its reader turns back into exactly `text`. Fails, without quoting it, if
// there is no such form.
Result<std::string> Quoted(std::string_view text, Quoting quoting);

}  // namespace hotconf::render
