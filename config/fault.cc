#include "config/fault.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace hotconf {
namespace {

// Known by its address.
const std::shared_ptr<const Origin>& SchemaOrigin() {
  static const auto kOrigin = std::make_shared<const Origin>();
  return kOrigin;
}

}  // namespace

Error FaultIn(const Entry& entry, std::string message) {
  return {.message = std::move(message),
          .source = entry.origin->object.ToString(),
          .key = entry.key,
          .line = entry.line,
          .origin = entry.origin};
}

Error FaultIn(const Value& value, std::string message) {
  if (!value.entry) return FaultInSchema(value.key, std::move(message));
  Error fault = FaultIn(*value.entry, std::move(message));
  fault.key = value.key;
  if (!value.secret && value.confidential()) fault.origin = AsQuoted(*fault.origin);
  return fault;
}

Error FaultInSchema(std::string key, std::string message) {
  return {.message = std::move(message),
          .source = "the schema",
          .key = std::move(key),
          .origin = SchemaOrigin()};
}

void ReportInEntry(const Value& value, const Errors& inside, Errors& errors) {
  for (const Error& found : inside) {
    Error& error = errors.emplace_back(
        FaultIn(value, found.key.empty() ? found.message : found.key + ": " + found.message));
    error.code = found.code;
    if (found.line > 0 && value.patched.empty())
      error.line = found.line + std::max(error.line - 1, 0);
    if (value.secret && found.code != ErrorCode::kLimit) error.message = kSecretFault;
  }
}

std::shared_ptr<const Origin> AsQuoted(Origin origin) {
  origin.quoted = true;
  return std::make_shared<const Origin>(std::move(origin));
}

Error ForAnyone(Error error) {
  if (error.origin && error.origin->quoted && error.code != ErrorCode::kLimit) {
    error.message =
        "has a fault, which is not shown here because not everyone may read the entry; `hotconf "
        "check` and the admin socket show it";
  }
  return error;
}

Errors ForAnyone(Errors errors) {
  for (Error& error : errors) error = ForAnyone(std::move(error));
  return errors;
}

bool IsFaultOf(const Error& error, const Origin& origin) {
  return error.origin && error.origin->source == origin.source &&
         error.origin->object == origin.object;
}

bool IsFaultOfSchema(const Error& error) { return error.origin == SchemaOrigin(); }

}  // namespace hotconf
