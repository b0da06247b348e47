// Short ways to make the layers of a test.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/core/text.h"
#include "config/layer.h"

namespace hotconf::test {

using Texts = std::map<std::string, std::string>;

// gzip of "hello", and of nothing.
inline std::string HelloGzip() {
  return Base64Decode("H4sIAAAAAAAAA8tIzcnJBwCGphA2BQAAAA==").value();
}
inline std::string EmptyGzip() { return Base64Decode("H4sIAAAAAAAAAwMAAAAAAAAAAAA=").value(); }

inline SourceObject ConfigMap(const std::string& name, const Texts& data,
                              const Texts& binary = {}) {
  SourceObject object{.id = {kConfigMapKind, "ns", name}};
  for (const auto& [key, bytes] : binary) object.entries.push_back({key, MakeBytes(bytes), true});
  for (const auto& [key, text] : data) object.entries.push_back({key, MakeBytes(text)});
  return object;
}

// Each object is a source of its own, unless the options name one.
inline LayerPtr LayerOf(const SourceObject& object, LayerOptions options = {},
                        const Limits& limits = {}) {
  if (options.source.empty()) options.source = object.id.name;
  return BuildLayer(object, options, {}, limits);
}

inline LayerPtr FileLayer(std::string_view text, const Limits& limits = {}) {
  return LayerOf({.id = {.name = "app.yaml"}, .document = MakeBytes(std::string(text))}, {},
                 limits);
}

inline Texts TextsOf(const Layer& layer) {
  Texts texts;
  for (const EntryPtr& entry : layer.entries) texts[entry->key] = *entry->bytes;
  return texts;
}

}  // namespace hotconf::test
