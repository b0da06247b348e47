// Any text gives a tree or an error. Whatever a writer then accepts, its reader gives back.
#pragma once

#include <cassert>
#include <cstdint>
#include <string>

#include "base/formats/format.h"

namespace hotconf {

inline std::string Rewritten(Format format, const Node& root, Errors& errors) {
  return WriteDocument(format, root, errors, {.uppercase = false});
}

inline void ExpectRoundTrips(Format format, const uint8_t* data, size_t size) {
  const auto documents = ReadDocuments(format, {reinterpret_cast<const char*>(data), size});
  if (!documents.ok() || documents->empty()) return;
  for (const std::string_view name : kFormatNames) {
    const Format other = FormatNamed(name).value_or(format);
    Errors errors;
    const std::string text = Rewritten(other, documents->front(), errors);
    if (!errors.empty() || text.empty()) continue;
    // These are how a file was saved, and no part of a value, even within an env file's quotes.
    if (text.find('\r') != std::string::npos || text.find("\n\ufeff") != std::string::npos)
      continue;
    const auto again = ReadDocuments(other, text, {.depth = 200});
    assert(again.ok() && again->size() == 1);
    assert(Rewritten(other, again->front(), errors) == text && errors.empty());
  }
}

}  // namespace hotconf
