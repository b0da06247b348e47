#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/core/time.h"
#include "base/document/limits.h"
#include "base/document/reader.h"
#include "base/http_client/http_client.h"
#include "base/loop/loop.h"
#include "watchers/source/source.h"

namespace hotconf {

inline constexpr ObjectKind kUrlKind{.name = "url", .bare = true};

struct UrlOptions {
  std::string url;  // May hold credentials: show it through net::DisplayUrl().
  Duration interval = std::chrono::seconds(30);
  Duration timeout = std::chrono::seconds(10);
  std::filesystem::path ca_file;
  std::filesystem::path token_file;
  std::vector<std::string> rotating_parameters;  // Globs, for names in the query.

  bool operator==(const UrlOptions&) const = default;
};

// Reads `url` and the options above, and ignores other keys.
UrlOptions ReadUrlOptions(const Reader& source, const std::filesystem::path& base);

// The user's name and the query, which choose a document, without the password and the rotating
// parameters, which do not. Never empty. May hold credentials.
std::string LastingAddress(const UrlOptions& options);

// One YAML or JSON document, polled with conditional requests. 404 and 410 mean that it is missing;
// any other failure, and an HTML page, is a fault. `http` must outlive the source.
std::unique_ptr<Source> OpenUrlSource(Loop& loop, net::HttpClient& http, const UrlOptions& options,
                                      const Limits& limits, Source::OnChange on_change);

}  // namespace hotconf
