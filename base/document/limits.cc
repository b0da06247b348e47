#include "base/document/limits.h"

#include <fmt/core.h>

namespace hotconf {

Error OverLimit(std::string_view what, std::string_view key, size_t limit) {
  return {fmt::format("{} than the limit of {}; if that is intended, raise limits.{} in the "
                      "agent file",
                      what, limit, key),
          ErrorCode::kLimit};
}

}  // namespace hotconf
