#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/document/limits.h"
#include "base/formats/format.h"
#include "config/schema.h"
#include "config/snapshot.h"
#include "config/source_object.h"

namespace hotconf {

// The options of a source that decide which entries its objects give.
struct LayerOptions {
  std::string source;             // For Origin::source.
  std::vector<std::string> keys;  // Globs, on the unpacked name. None means all.
  std::string key_template;
  bool gunzip = true;
  bool sensitive = false;
  bool control = true;
  std::optional<Format> format;  // Of a document, if its name is not to decide.
  bool open_to_all = false;      // `sensitive: false` is stated, so everyone may read its entries.

  bool operator==(const LayerOptions&) const = default;
};

// One object, parsed once. Immutable.
struct Layer {
  std::shared_ptr<const Origin> origin;
  std::vector<EntryPtr> entries;   // A later one replaces an earlier one with its key.
  Findings findings;               // With any error, the entries are incomplete.
  std::optional<Readers> readers;  // Of a document, whatever entries it has.
  bool open_to_all = false;        // As in LayerOptions.
  bool blank = false;              // It is a text with no document in it, not even `{}`.
};
using LayerPtr = std::shared_ptr<const Layer>;

// `previous`, which may be null, is an earlier layer of the same object: what has not changed since
// is shared with it, and not unpacked or hashed again. The schema only says which entries are
// secret, and which mappings are documents.
LayerPtr BuildLayer(const SourceObject& object, const LayerOptions& options, const Schema& schema,
                    const Limits& limits, const Layer* previous = nullptr);

// Whether it has nothing but white space, after any byte order mark.
bool IsBlank(std::string_view text);

// Whether it is blank, or an empty list, as a service with no instances is.
bool IsHollow(const Entry& entry);

// Identifies the texts that `layers` supply, wherever they are stored. Empty if any is secret.
std::string ContentDigest(const std::vector<LayerPtr>& layers);

}  // namespace hotconf
