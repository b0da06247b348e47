// How the server of a store is named, reached and understood. Pure.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/document/reader.h"
#include "base/http_client/message.h"

namespace hotconf::remote {

// The range of the backoff between tries at a server that fails.
inline constexpr Duration kFirstRetry = std::chrono::milliseconds(200);
inline constexpr Duration kLongestRetry = std::chrono::seconds(5);
// For Jitter(), of whatever recurs.
inline constexpr double kSpread = 0.1;

struct Transport {
  net::TlsOptions tls;
  Duration timeout = std::chrono::seconds(10);

  // It follows no redirect, which would take a token along, and accepts only a small answer.
  net::Request RequestTo(std::string url) const;
  bool operator==(const Transport&) const = default;
};

// Reads `tls` and `timeout`. `addresses` are those that they are for.
Transport ReadTransport(const Reader& place, const std::filesystem::path& base,
                        std::span<const std::string> addresses);
// A server's URL, without a final slash. It has no credentials, so it may be shown.
std::string ReadAddress(const Reader& address, std::string_view fallback = "");
// UrlEncode() of each name between the slashes.
std::string EncodePath(std::string_view path);
// A whole number that is not negative, and nothing else.
std::optional<uint64_t> ParseCount(std::string_view text);

// Words by which a server's refusal is known, and what to tell the user then.
struct KnownRefusal {
  std::string_view words;
  std::string_view meaning;
};

// The meaning of the first of `known` that `text` has, or "". A server's own words are never
// passed on, since they can repeat a token or a password.
std::string_view MeaningOf(std::string_view text, std::span<const KnownRefusal> known);
// For an answer that is no success. kInvalid if other credentials might mend it.
Error Refusal(const net::Response& answer, std::span<const KnownRefusal> known);
// For a success that cannot have come from `product`.
Error ForeignAnswer(std::string_view product);

}  // namespace hotconf::remote
