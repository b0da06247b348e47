#include "base/core/result.h"

#include <cerrno>
#include <system_error>
#include <tuple>

#include "base/core/passing_faults.h"

namespace hotconf {

Error Error::FromErrno(std::string_view action, int number) {
  Error error{std::string(action) + ": " + std::generic_category().message(number),
              number == ENOENT ? ErrorCode::kNotFound : ErrorCode::kUnavailable};
  PassingFaults::Note(error, number);
  return error;
}

Error Error::In(std::string_view where) const {
  Error located = *this;
  if (located.source.empty()) located.source = where;
  return located;
}

std::string Error::ToString() const {
  std::string text = source;
  if (line > 0) text += (source.empty() ? "line " : ":") + std::to_string(line);
  if (!text.empty()) text += ": ";
  if (!key.empty()) text += key + ": ";
  return text + message;
}

bool Error::operator==(const Error& other) const {
  return std::tie(message, code, source, key, line) ==
         std::tie(other.message, other.code, other.source, other.key, other.line);
}

std::string ToString(const Errors& errors) {
  std::string text;
  for (const Error& error : errors) text += (text.empty() ? "" : "; ") + error.ToString();
  return text;
}

}  // namespace hotconf
