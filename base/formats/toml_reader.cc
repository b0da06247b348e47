// TOML 1.0, by toml++.
#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <vector>

#include "base/core/text.h"
#include "base/document/document_builder.h"
#include "base/formats/readers.h"
#include "base/formats/toml_size.h"

namespace hotconf {
namespace {

// Finds the text of a value, whose place toml++ gives in lines and characters.
class Spellings {
 public:
  explicit Spellings(std::string_view text) : text_(text) {
    size_t characters = 0;
    for (size_t at = 0; at < text.size(); ++at) {
      if (IsContinuation(text[at])) continue;
      if (at == 0 || text[at - 1] == '\n') line_starts_.push_back(characters);
      if (characters++ % kStride == 0) offsets_.push_back(at);
    }
  }

  // Of a number, a boolean or a date, which are ASCII.
  std::string_view Of(const toml::node& value) const {
    const toml::source_region& place = value.source();
    const size_t character = line_starts_.at(place.begin.line - 1) + place.begin.column - 1;
    size_t at = offsets_.at(character / kStride);
    for (size_t left = character % kStride; left > 0; --left) {
      while (++at < text_.size() && IsContinuation(text_[at])) {
      }
    }
    // A space may part a date from its time.
    const std::string_view rest = text_.substr(at, text_.find_first_of(",]}#\r\n", at) - at);
    return rest.substr(0, rest.find_last_not_of(" \t") + 1);
  }

 private:
  static constexpr size_t kStride = 32;

  static bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }

  std::string_view text_;
  std::vector<uint32_t> line_starts_;  // In characters.
  std::vector<size_t> offsets_;        // In bytes, of every kStride-th character.
};

Node::Type TypeOfToml(const toml::node& value) {
  if (value.is_boolean()) return Node::Type::kBoolean;
  if (value.is_integer()) return Node::Type::kInteger;
  return value.is_floating_point() ? Node::Type::kFloat : Node::Type::kDateTime;
}

Node TomlText(std::string_view text, const toml::source_region& place) {
  return {.kind = Node::Kind::kScalar,
          .quoted = true,
          .line = static_cast<int>(place.begin.line),
          .text = std::string(text)};
}

void BuildFromToml(const toml::node& node, const Spellings& spellings, DocumentBuilder& builder) {
  if (builder.failed()) return;
  const int line = static_cast<int>(node.source().begin.line);
  if (const toml::table* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> members;
    for (const auto& [key, value] : *table) members.emplace_back(&key, &value);
    std::ranges::sort(members, [](const auto& a, const auto& b) {
      return a.first->source().begin < b.first->source().begin;
    });
    builder.Open({.kind = Node::Kind::kMap, .line = line});
    for (const auto& [key, value] : members) {
      builder.Leaf(TomlText(key->str(), key->source()));
      BuildFromToml(*value, spellings, builder);
    }
    builder.Close();
  } else if (const toml::array* items = node.as_array()) {
    builder.Open({.kind = Node::Kind::kList, .line = line});
    for (const toml::node& item : *items) BuildFromToml(item, spellings, builder);
    builder.Close();
  } else if (const auto* text = node.as_string()) {
    builder.Leaf(TomlText(text->get(), node.source()));
  } else {
    builder.Leaf({.kind = Node::Kind::kScalar,
                  .type = TypeOfToml(node),
                  .line = line,
                  .text = std::string(spellings.Of(node))});
  }
}

// toml++ says "Error while parsing WHAT: CAUSE", and the cause may go on to quote the text.
std::string TomlCause(std::string description) {
  static const RE2 kLead("^Error while parsing ([^:]*): ");
  static const RE2 kSeen("(?s), saw .*");
  static const RE2 kQuoted("(?s) ?'.*'");
  std::string what;
  RE2::PartialMatch(description, kLead, &what);
  RE2::Replace(&description, kLead, "");
  RE2::Replace(&description, kSeen, "");
  if (!description.starts_with("expected")) RE2::Replace(&description, kQuoted, "");
  return what.empty() ? description : what + ": " + std::string(Trim(description));
}

}  // namespace

Result<Node> ReadToml(std::string_view text, const Limits& limits) {
  if (const Result<void> size = CheckTomlSize(text, limits); !size.ok()) return size.error();
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return Error{.message = "not valid TOML: " + TomlCause(std::string(error.description())),
                 .line = static_cast<int>(error.source().begin.line)};
  }
  if (table.empty()) return Node{};
  DocumentBuilder builder(limits);
  BuildFromToml(table, Spellings(text), builder);
  Result<std::vector<Node>> documents = std::move(builder).Finish();
  if (!documents.ok()) return documents.error();
  return std::move(documents->front());
}

}  // namespace hotconf
