#include "base/document/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/core/text.h"
#include "base/document/quantity.h"
#include "base/document/scalars.h"

namespace hotconf {
namespace {

std::string_view Describe(Node::Kind kind) {
  if (kind == Node::Kind::kMap) return "a mapping (key: value)";
  return kind == Node::Kind::kList ? "a list" : "a single value";
}

std::string Suggest(std::string_view word, std::span<const std::string_view> known) {
  if (known.empty()) return "none is allowed here";
  const std::string_view nearest = Nearest(word, known);
  if (EqualsIgnoringCase(word, nearest)) {
    return fmt::format("letter case matters, so write \"{}\"", nearest);
  }
  return fmt::format("the nearest known one is \"{}\"", nearest);
}

}  // namespace

const Node& Reader::node() const {
  static const Node kAbsent;
  return node_ != nullptr ? *node_ : kAbsent;
}

Reader Reader::operator[](std::string_view key) const {
  return Member(Is(Node::Kind::kMap) ? node_->Find(key) : nullptr, key);
}

Reader Reader::Required(std::string_view key) const {
  Reader member = (*this)[key];
  if (!node().is_map() || member.present()) return member;
  const auto miscased = std::ranges::find_if(node_->children, [key](const Node& other) {
    return other.name != key && EqualsIgnoringCase(other.name, key);
  });
  member.Fail(miscased == node_->children.end()
                  ? "is required"
                  : fmt::format("is required; letter case matters, so {} does not count",
                                Quote(miscased->name)));
  return member;
}

void Reader::Only(std::span<const std::string_view> keys) const {
  for (const Reader& member : Members()) {
    if (std::ranges::find(keys, member.name()) == keys.end()) {
      member.Fail("unknown key; " + Suggest(member.name(), keys));
    }
  }
}

std::vector<Reader> Reader::Members() const {
  std::vector<Reader> members;
  if (!Is(Node::Kind::kMap)) return members;
  for (const Node& member : node_->children) members.push_back(Member(&member, member.name));
  return members;
}

std::vector<Reader> Reader::Items() const {
  std::vector<Reader> items;
  if (!Is(Node::Kind::kList)) return items;
  for (const Node& item : node_->children) {
    items.push_back({&item, errors_, fmt::format("{}[{}]", path_, items.size()), item.line});
  }
  return items;
}

std::string Reader::Text(std::string_view fallback) const {
  return Is(Node::Kind::kScalar) ? node_->text : std::string(fallback);
}

std::string Reader::OneOf(std::span<const std::string_view> choices,
                          std::string_view fallback) const {
  if (!Is(Node::Kind::kScalar)) return std::string(fallback);
  if (std::ranges::find(choices, node_->text) != choices.end()) return node_->text;
  const bool miscased = EqualsIgnoringCase(node_->text, Nearest(node_->text, choices));
  Fail(fmt::format("{} is not one of: {}{}", Quote(node_->text), fmt::join(choices, ", "),
                   miscased ? " (letter case matters)" : ""));
  return std::string(fallback);
}

template <typename T>
T Reader::Parsed(Result<T> (*parse)(std::string_view), T fallback) const {
  if (!Is(Node::Kind::kScalar)) return fallback;
  const Result<T> parsed = parse(Trim(node_->text));
  if (parsed.ok()) return *parsed;
  Fail(Quote(node_->text) + " is " + parsed.error().message);
  return fallback;
}

bool Reader::Bool(bool fallback) const { return Parsed(ParseBool, fallback); }

int64_t Reader::Int(int64_t fallback, int64_t min, int64_t max) const {
  const int64_t value = Parsed(ParseInt64, fallback);
  const bool written = present() && ParseInt64(Trim(node_->text)).ok();
  if (!written || (value >= min && value <= max)) return value;
  Fail(value < min ? fmt::format("must be at least {}", min)
                   : fmt::format("must be at most {}", max));
  return fallback;
}

Duration Reader::Time(Duration fallback) const {
  const Duration value = Parsed(ParseDuration, fallback);
  if (value >= Duration::zero()) return value;
  Fail("must not be negative");
  return fallback;
}

Duration Reader::PositiveTime(Duration fallback) const {
  const Duration value = Parsed(ParseDuration, fallback);
  if (value > Duration::zero()) return value;
  Fail("must be above zero, such as 10s");
  return fallback;
}

size_t Reader::Size(size_t fallback) const {
  const Quantity unset(static_cast<int64_t>(fallback));
  const Quantity size = Parsed(Quantity::Parse, unset);
  if (size == unset) return fallback;
  const double value = size.ToDouble();
  if (value >= 1 && value <= 0x1p53 && value == std::floor(value)) {
    return static_cast<size_t>(value);
  }
  Fail("must be a whole number above zero, such as 1000 or 16Mi");
  return fallback;
}

std::filesystem::path Reader::Path(const std::filesystem::path& base) const {
  if (!Is(Node::Kind::kScalar)) return {};
  if (node_->text.empty()) Fail("must not be empty");
  const std::filesystem::path path = (base / node_->text).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

std::vector<std::string> Reader::Texts() const {
  std::vector<std::string> texts;
  for (const Reader& item : Items()) texts.push_back(item.Text());
  return texts;
}

std::map<std::string, std::string> Reader::TextMap() const {
  std::map<std::string, std::string> map;
  for (const Reader& member : Members()) map.emplace(member.name(), member.Text());
  return map;
}

void Reader::Fail(std::string message) const {
  Error error{.message = std::move(message), .key = path_, .line = line_};
  // Each member that is read from a wrong kind of node finds the same mistake.
  if (errors_->empty() || errors_->back() != error) errors_->push_back(std::move(error));
}

bool Reader::Is(Node::Kind kind) const {
  if (!present()) return false;
  if (node_->kind == kind) return true;
  Fail(fmt::format("must be {}, not {}", Describe(kind), Describe(node_->kind)));
  return false;
}

Reader Reader::Member(const Node* member, std::string_view key) const {
  return {member, errors_, path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key),
          member != nullptr ? member->line : line_};
}

}  // namespace hotconf
