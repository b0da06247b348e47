#include <map>

#include "agent/roles/outputs/render/template.h"
#include "base/core/text.h"
#include "base/document/document.h"

namespace hotconf::render {
namespace {

// A member named `path`, or else one reached by taking each dot as a step down.
const Node* Descend(const Node& from, std::string_view path) {
  if (const Node* whole = from.Find(path)) return whole;
  const Node* node = &from;
  for (const std::string_view step : Split(path, '.')) {
    if (node != nullptr) node = node->Find(step);
  }
  return node;
}

bool IsYamlOrJson(const Value& value) {
  return value.type == ValueType::kYaml || value.type == ValueType::kJson;
}

bool IsTrue(const Node& node) {
  if (!node.is_scalar()) return !node.children.empty();
  const std::string_view text = Trim(node.text);
  return !text.empty() && !EqualsIgnoringCase(text, "false");
}

class Filler {
 public:
  Filler(const std::vector<ValuePtr>& values, const Limits& limits)
      : values_(values), limits_(limits) {}

  Result<void> Write(const std::vector<Template::Piece>& pieces) {
    if (++passes_ > limits_.nodes) return OverLimit("repeats more", "nodes", limits_.nodes);
    for (const Template::Piece& piece : pieces) {
      if (Result<void> written = Write(piece); !written.ok()) return written;
      if (filled_.text.size() > limits_.entry_bytes) {
        return OverLimit("fills more bytes", "entryBytes", limits_.entry_bytes);
      }
    }
    return {};
  }

  Template::Filled Finish() && {
    EndLine("");
    return std::move(filled_);
  }

 private:
  using Kind = Template::Piece::Kind;

  Result<void> Write(const Template::Piece& piece) {
    if (piece.kind == Kind::kVariable) return WriteVariable(piece);
    if (piece.kind == Kind::kSection || piece.kind == Kind::kInvertedSection) {
      return WriteSection(piece);
    }
    if (piece.kind == Kind::kText) Append(piece.text, !Trim(piece.text).empty());
    if (piece.kind == Kind::kLineEnd) EndLine(piece.text);
    if (piece.kind == Kind::kComment) line_has_markup_ = true;
    return {};
  }

  Result<void> WriteVariable(const Template::Piece& piece) {
    Result<std::string> text = std::string();
    if (const Node* node = FindInSections(piece.text)) {
      if (node->is_null()) return Mistake(piece, "is null");
      text = Quoted(node->is_scalar() ? node->text : ToJsonText(*node), piece.quoting);
    } else if (const ValuePtr value = Use(piece.text)) {
      text = Quoted(value->text(), piece.quoting);
    } else {
      return Missing(piece);
    }
    if (!text.ok()) return Mistake(piece, text.error().message);
    Append(*text, /*content=*/true);
    return {};
  }

  Result<void> WriteSection(const Template::Piece& piece) {
    const Result<const Node*> found = Subject(piece);
    if (!found.ok()) return found.error();
    const Node* node = *found;
    const bool truth = node != nullptr && IsTrue(*node);
    line_has_markup_ = true;
    if (piece.kind == Kind::kInvertedSection) return truth ? Result<void>() : Pass(piece, nullptr);
    if (!truth) return {};
    if (!node->is_list()) return Pass(piece, node);
    for (const Node& item : node->children) {
      if (Result<void> written = Pass(piece, &item); !written.ok()) return written;
    }
    return {};
  }

  Result<void> Pass(const Template::Piece& section, const Node* subject) {
    if (subject != nullptr) sections_.push_back(subject);
    Result<void> written = Write(section.children);
    if (subject != nullptr) sections_.pop_back();
    line_has_markup_ = true;  // The closing tag.
    return written;
  }

  // What a section is about. Null if that is absent, and may be.
  Result<const Node*> Subject(const Template::Piece& piece) {
    if (const Node* node = FindInSections(piece.text)) return node;
    const ValuePtr value = Use(piece.text);
    if (!value) return piece.optional ? Result<const Node*>(nullptr) : Missing(piece);
    if (const auto known = trees_.find(value->key); known != trees_.end()) return &known->second;
    Result<Node> tree = Node{.kind = Node::Kind::kScalar, .text = value->text()};
    if (IsYamlOrJson(*value) || Trim(value->text()).starts_with('[')) {
      tree = ParseDocument(value->text(), limits_);
    }
    if (!tree.ok()) return Mistake(piece, "is not one well-formed list or document within limits");
    return &trees_.emplace(value->key, *std::move(tree)).first->second;
  }

  const Node* FindInSections(std::string_view name) const {
    for (auto section = sections_.rbegin(); section != sections_.rend(); ++section) {
      if (const Node* node = name == "." ? *section : Descend(**section, name)) return node;
    }
    return nullptr;
  }

  ValuePtr Use(std::string_view key) {
    filled_.keys.emplace(key);
    return FindValue(values_, key);
  }

  static Error Mistake(const Template::Piece& piece, std::string message) {
    return {.message = std::move(message), .key = Printable(piece.text), .line = piece.line};
  }

  static Error Missing(const Template::Piece& piece) {
    const std::string name = Printable(piece.text);
    return Mistake(piece,
                   "has no value among the output's entries; supply one, give it a default "
                   "in the schema, or put it within {{#" +
                       name + "?}}...{{/" + name + "?}}");
  }

  void Append(std::string_view text, bool content) {
    filled_.text += text;
    line_has_content_ = line_has_content_ || content;
  }

  // As in Mustache, a line that has only section tags or comments leaves no trace.
  void EndLine(std::string_view line_end) {
    if (line_has_markup_ && !line_has_content_) {
      filled_.text.resize(line_start_);
    } else {
      filled_.text += line_end;
    }
    line_start_ = filled_.text.size();
    line_has_markup_ = line_has_content_ = false;
  }

  const std::vector<ValuePtr>& values_;
  const Limits& limits_;
  std::map<std::string, Node> trees_;  // The values that sections have been about, by key.
  std::vector<const Node*> sections_;  // Innermost last.
  size_t passes_ = 0;
  Template::Filled filled_;
  size_t line_start_ = 0;
  bool line_has_markup_ = false;
  bool line_has_content_ = false;
};

}  // namespace

Result<Template::Filled> Template::Fill(const std::vector<ValuePtr>& values,
                                        const Limits& limits) const {
  Filler filler(values, limits);
  if (const Result<void> written = filler.Write(pieces_); !written.ok()) return written.error();
  return std::move(filler).Finish();
}

}  // namespace hotconf::render
