#include "agent/roles/extender/node_slices.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <cstring>

#include "base/core/text.h"
#include "base/http_server/body.h"

namespace hotconf::extender {
namespace {

namespace ondemand = simdjson::ondemand;

// Where `wanted` first starts, or the size of `text`. Unlike string_view::find(), it does not stop
// at each occurrence of the first byte.
size_t Search(std::string_view text, std::string_view wanted) {
  const void* const found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? text.size() : static_cast<const char*>(found) - text.data();
}

}  // namespace

std::optional<Slices> GuessNodes(std::string_view body, size_t most) {
  constexpr std::string_view kBeforeNames = R"(,"Nodes":null,"NodeNames":[)";
  constexpr std::string_view kBefore = R"(,"Nodes":{"metadata":{},"items":[)";
  constexpr std::string_view kNodeStart = R"({"metadata":{"name":")";
  constexpr std::string_view kBetween = R"(},{"metadata":{"name":")";
  constexpr std::string_view kAfter = R"(]},"NodeNames":null})";

  if (body.ends_with('\n')) body.remove_suffix(1);
  if (body.ends_with(R"("]})") && Search(body, kBeforeNames) < body.size()) return Slices();
  if (!body.ends_with(kAfter)) return std::nullopt;
  body.remove_suffix(kAfter.size());
  const size_t before = Search(body, kBefore);
  if (before == body.size()) return std::nullopt;
  std::string_view rest = body.substr(before + kBefore.size());
  if (!rest.starts_with(kNodeStart)) return std::nullopt;

  Slices slices;
  while (slices.size() < most) {
    const size_t brace = Search(rest, kBetween);
    slices.push_back(rest.substr(0, brace + 1));
    if (brace == rest.size()) break;
    rest.remove_prefix(brace + 2);
  }
  return slices;
}

Slices FindNodes(std::string_view body, size_t most) {
  Slices slices;
  ondemand::parser parser;
  ondemand::document document;
  ondemand::object request;
  if (parser.iterate(body, body.size() + http::Body::kPadding).get(document) != simdjson::SUCCESS ||
      document.get_object().get(request) != simdjson::SUCCESS) {
    return slices;
  }
  for (auto member : request) {
    std::string_view key;
    if (member.unescaped_key().get(key) != simdjson::SUCCESS) break;
    if (!EqualsIgnoringCase(key, "Nodes")) continue;
    ondemand::array items;
    if (member.value().find_field("items").get(items) != simdjson::SUCCESS) break;
    for (auto item : items) {
      ondemand::object node;
      std::string_view slice;
      if (slices.size() == most || item.get(node) != simdjson::SUCCESS ||
          node.raw_json().get(slice) != simdjson::SUCCESS) {
        break;
      }
      slices.push_back(slice);
    }
    break;
  }
  return slices;
}

std::string Surroundings(std::string_view body, const Slices& slices) {
  const char* end = slices.back().data() + slices.back().size();
  return fmt::format("{}{{}}{}", std::string_view(body.data(), slices.front().data()),
                     std::string_view(end, body.data() + body.size()));
}

}  // namespace hotconf::extender
