#include "hotconf/snapshot.h"

#include <algorithm>
#include <cmath>

#include "base/document/document.h"
#include "config/fault.h"
#include "config/snapshot.h"
#include "config/value_type.h"
#include "config/verdict.h"
#include "hotconf/error.h"

namespace hotconf {
namespace {

[[noreturn]] void RefuseValue(const Value& value, std::string message) {
  Error fault = FaultIn(value, std::move(message));
  fault.line = 0;
  throw ConfigError(fault.ToString());
}

const Value& ValueAt(const Snapshot& snapshot, std::string_view key) {
  if (const Value* value = snapshot.Find(key)) return *value;
  throw ConfigError(std::string(key) +
                    ": has no value; give it a default in the schema, or ask Has() first");
}

// What the schema has parsed already, or else the text as `type`.
template <typename T>
T Typed(const Value& value, ValueType type) {
  if (const T* parsed = std::get_if<T>(&value.parsed)) return *parsed;
  const Result<TypedText> text = ParseAs(type, value.bytes);
  if (!text.ok()) RefuseValue(value, text.error().message);
  return std::get<T>(text->parsed);
}

}  // namespace

ConfigSnapshot::ConfigSnapshot() : ConfigSnapshot(std::make_shared<const Snapshot>()) {}

ConfigSnapshot::ConfigSnapshot(std::shared_ptr<const Snapshot> snapshot)
    : snapshot_(std::move(snapshot)), generation_(snapshot_->generation) {}

const std::string& ConfigSnapshot::digest() const { return snapshot_->digest; }

bool ConfigSnapshot::Has(std::string_view key) const { return snapshot_->Find(key) != nullptr; }

std::vector<std::string> ConfigSnapshot::Keys() const {
  std::vector<std::string> keys(snapshot_->values.size());
  std::ranges::transform(snapshot_->values, keys.begin(), &Value::key);
  return keys;
}

bool ConfigSnapshot::GetBool(std::string_view key) const {
  return Typed<bool>(ValueAt(*snapshot_, key), ValueType::kBool);
}

int64_t ConfigSnapshot::GetInt(std::string_view key) const {
  const Value& value = ValueAt(*snapshot_, key);
  const auto* quantity = std::get_if<Quantity>(&value.parsed);
  if (quantity == nullptr) return Typed<int64_t>(value, ValueType::kInt64);
  const int64_t nearest = std::llround(quantity->ToDouble());
  if (Quantity(nearest) != *quantity) RefuseValue(value, "is no exact integer; use GetFloat()");
  return nearest;
}

double ConfigSnapshot::GetFloat(std::string_view key) const {
  const Value& value = ValueAt(*snapshot_, key);
  if (const auto* quantity = std::get_if<Quantity>(&value.parsed)) return quantity->ToDouble();
  return Typed<double>(value, ValueType::kFloat);
}

std::chrono::nanoseconds ConfigSnapshot::GetDuration(std::string_view key) const {
  return Typed<Duration>(ValueAt(*snapshot_, key), ValueType::kDuration);
}

std::vector<std::string> ConfigSnapshot::GetList(std::string_view key) const {
  const Value& value = ValueAt(*snapshot_, key);
  if (const auto* parsed = std::get_if<std::vector<std::string>>(&value.parsed)) return *parsed;
  // The parser's own error may quote the text.
  const Limits& limits = snapshot_->rules->limits;
  const Result<Node> list = value.form.is_json() ? NodeOf(value.text(), value.form, limits)
                                                 : ParseDocument(value.text(), limits);
  if (!list.ok() || !list->is_list() || !std::ranges::all_of(list->children, &Node::is_scalar)) {
    RefuseValue(value, "is not a list of scalars, such as [a, b]");
  }
  std::vector<std::string> items(list->children.size());
  std::ranges::transform(list->children, items.begin(), &Node::text);
  return items;
}

const std::string& ConfigSnapshot::GetString(std::string_view key) const& {
  return ValueAt(*snapshot_, key).text();
}

}  // namespace hotconf
