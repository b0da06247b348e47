#include "config/compiler.h"

#include <algorithm>

namespace hotconf {

void ReportInEntry(const Value& value, const Errors& inside, Errors& errors) {
  const int first_line = value.entry ? value.entry->line : 0;
  for (const Error& found : inside) {
    Error error{.message = found.key.empty() ? found.message : found.key + ": " + found.message,
                .code = found.code,
                .source = SourceOf(value),
                .key = value.key,
                .line = found.line == 0 ? first_line : found.line + std::max(first_line - 1, 0)};
    if (value.secret && found.code != ErrorCode::kLimit) {
      error.message = kSecretFault;
    }
    errors.push_back(std::move(error));
  }
}

}  // namespace hotconf
