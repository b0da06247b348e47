// TOML 1.0. toml++ has a writer too, but it respells numbers: 0.1 becomes 0.10000000000000001.
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/document/typing.h"
#include "base/document/yaml.h"
#include "base/formats/writers.h"

namespace hotconf {
namespace {

// The escapes that YamlString() uses, and the characters that it escapes, suit TOML too.
std::string TomlString(std::string_view text) { return YamlString(text); }

std::string TomlKey(const std::string& name) {
  static const RE2 kBare("[A-Za-z0-9_-]+");
  return RE2::FullMatch(name, kBare) ? name : TomlString(name);
}

bool IsTomlSpelling(const Node& number) {
  static const RE2 kInteger(R"([-+]?(?:0|[1-9](?:_?\d)*)|0x[[:xdigit:]](?:_?[[:xdigit:]])*)"
                            R"(|0o[0-7](?:_?[0-7])*|0b[01](?:_?[01])*)");
  static const RE2 kFloat(R"([-+]?(?:0|[1-9](?:_?\d)*)(?:\.\d(?:_?\d)*)"
                          R"(|(?:\.\d(?:_?\d)*)?[eE][-+]?\d(?:_?\d)*))");
  return RE2::FullMatch(number.text, number.type == Node::Type::kInteger ? kInteger : kFloat);
}

bool IsListOfTables(const Node& node) {
  return node.is_list() && !node.children.empty() &&
         std::ranges::all_of(node.children, &Node::is_map);
}

bool NeedsHeader(const Node& member) { return member.is_map() || IsListOfTables(member); }

class TomlWriter {
 public:
  explicit TomlWriter(Errors& errors) : errors_(errors) {}

  // `header` is the table's name as TOML writes it.
  void Table(const Node& table, const std::string& key, const std::string& header) {
    for (const Node& member : table.children) {
      if (NeedsHeader(member)) continue;
      Pair(member, KeyOf(member, table, key));
      out_ += '\n';
    }
    for (const Node& member : table.children) {
      if (!NeedsHeader(member)) continue;
      const std::string inner_key = KeyOf(member, table, key);
      const std::string inner = header + (header.empty() ? "" : ".") + TomlKey(member.name);
      if (member.is_map()) {
        Header("[" + inner + "]");
        Table(member, inner_key, inner);
        continue;
      }
      for (const Node& item : member.children) {
        Header("[[" + inner + "]]");
        Table(item, inner_key, inner);
      }
    }
  }

  std::string Finish() && { return std::move(out_); }

 private:
  void Header(const std::string& line) { out_ += (out_.empty() ? "" : "\n") + line + "\n"; }

  void Pair(const Node& member, const std::string& key) {
    out_ += TomlKey(member.name) + " = ";
    Inline(member, key);
  }

  void Inline(const Node& node, const std::string& key) {
    if (node.is_null()) return Refuse(key, "is null, which TOML cannot hold; give it a value");
    if (node.is_scalar()) return Scalar(node, key);
    out_ += node.is_map() ? '{' : '[';
    for (const Node& child : node.children) {
      if (&child != node.children.data()) out_ += ", ";
      node.is_map() ? Pair(child, KeyOf(child, node, key)) : Inline(child, key);
    }
    out_ += node.is_map() ? '}' : ']';
  }

  void Scalar(const Node& scalar, const std::string& key) {
    const ScalarValue value = ValueOf(scalar);
    const auto* real = std::get_if<double>(&value);
    const std::optional<std::string> literal = NumberOrBoolean(scalar, Typing::kStated);
    if (real != nullptr && scalar.type == Node::Type::kInteger) {
      Refuse(key, "is an integer beyond 64 bits, which TOML cannot hold; put it in quotes");
    } else if (real != nullptr && !literal) {
      out_ += std::isnan(*real) ? "nan" : *real < 0 ? "-inf" : "inf";
    } else if (!literal) {
      out_ += scalar.type == Node::Type::kDateTime ? scalar.text : TomlString(scalar.text);
    } else if (scalar.type != Node::Type::kBoolean && IsTomlSpelling(scalar)) {
      out_ += scalar.text;
    } else {
      out_ += real != nullptr ? WithPoint(*literal) : *literal;
    }
  }

  void Refuse(const std::string& key, std::string message) {
    errors_.push_back({.message = std::move(message), .key = key});
  }

  Errors& errors_;
  std::string out_;
};

}  // namespace

std::string WriteToml(const Node& root, Errors& errors) {
  TomlWriter writer(errors);
  writer.Table(root, "", "");
  return std::move(writer).Finish();
}

}  // namespace hotconf
