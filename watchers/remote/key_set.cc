#include "watchers/remote/key_set.h"

#include <fmt/core.h>

#include <cctype>
#include <vector>

#include "base/core/text.h"
#include "config/gunzip.h"

namespace hotconf::remote {

std::string AsPrefix(std::string text) {
  if (!text.empty() && std::ispunct(static_cast<unsigned char>(text.back())) == 0) text += '/';
  return text;
}

size_t LargestListing(const Limits& limits) {
  constexpr size_t kAroundEachKey = 512;
  return limits.object_bytes / 3 * 4 + limits.entries * kAroundEachKey + kMiB;
}

Error TooManyKeys(const Limits& limits) {
  return OverLimit("has more entries", "entries", limits.entries);
}

Error TooManyBytes(const Limits& limits) {
  return OverLimit("has more bytes", "objectBytes", limits.object_bytes);
}

std::pair<KeySet::Place, Form> KeySet::PlaceOf(std::string_view name) {
  Place place{.name = std::string(name)};
  if (name.ends_with('/')) return {std::move(place), Form()};
  std::vector<size_t> dots;
  for (const std::string_view step : Split(name, '/')) {
    if (step.empty()) continue;
    if (!place.key.empty()) place.key += '.';
    AddDots(step, place.key.size(), dots);
    place.key += step;
  }
  return {std::move(place), Form(Form::Kind::kText, std::move(dots))};
}

void KeySet::Put(std::string_view name, Bytes value, uint64_t revision) {
  auto [place, form] = PlaceOf(name);
  Stored& stored = values_[std::move(place)];
  if (stored.bytes) bytes_ -= name.size() + stored.bytes->size();
  bytes_ += name.size() + value->size();
  stored = {std::move(value), std::move(form), revision};
}

void KeySet::Erase(std::string_view name) {
  const auto erased = values_.extract(PlaceOf(name).first);
  if (!erased.empty()) bytes_ -= name.size() + erased.mapped().bytes->size();
}

Result<void> KeySet::CheckWithin(const Limits& limits) const {
  if (size() > limits.entries) return TooManyKeys(limits);
  if (bytes_ > limits.object_bytes) return TooManyBytes(limits);
  return {};
}

SourceObject KeySet::ToObject(std::string version) const {
  SourceObject object{.version = std::move(version), .truncatable = true};
  object.entries.reserve(size());
  const Place* last = nullptr;
  for (const auto& [place, stored] : values_) {
    if (place.key.empty()) continue;
    if (!IsUtf8(place.key)) {
      object.errors.push_back({.message = "is not UTF-8; rename it, or leave it out with `keys`",
                               .key = std::string(Utf8Prefix(place.key, place.key.size())) + "?"});
    } else if (last != nullptr && last->key == place.key) {
      object.errors.push_back({.message = fmt::format("is set twice, as {} and as {}; keep one",
                                                      Quote(last->name), Quote(place.name)),
                               .key = place.key});
    } else {
      object.entries.push_back({.key = place.key,
                                .bytes = stored.bytes,
                                .binary = WithoutGzipSuffix(place.name).has_value(),  // Not a/gz.
                                .form = stored.form,
                                .revision = stored.revision});
      last = &place;
    }
  }
  return object;
}

}  // namespace hotconf::remote
