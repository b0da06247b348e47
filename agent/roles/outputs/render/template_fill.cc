#include <algorithm>
#include <map>
#include <unordered_map>

#include "agent/roles/outputs/render/template.h"
#include "base/core/text.h"
#include "base/document/document.h"
#include "base/document/typing.h"
#include "config/tree.h"
#include "config/value_type.h"

namespace hotconf::render {
namespace {

// Node::Find() without a walk of each large mapping for each name. The nodes must not change.
class MemberIndex {
 public:
  // A member named `path`, or else one reached by taking each dot as a step down.
  const Node* Descend(const Node& from, std::string_view path) {
    if (const Node* whole = Find(from, path)) return whole;
    const Node* node = &from;
    for (const std::string_view step : Split(path, '.')) {
      if (node != nullptr) node = Find(*node, step);
    }
    return node;
  }

 private:
  const Node* Find(const Node& node, std::string_view name) {
    constexpr size_t kFewMembers = 16;
    if (!node.is_map() || node.children.size() <= kFewMembers) return node.Find(name);
    auto& by_name = by_mapping_[&node];
    if (by_name.empty()) {
      for (const Node& member : node.children) by_name.emplace(member.name, &member);
    }
    const auto found = by_name.find(name);
    return found != by_name.end() ? found->second : nullptr;
  }

  std::unordered_map<const Node*, std::unordered_map<std::string_view, const Node*>> by_mapping_;
};

bool IsTrue(const Node& node) {
  if (!node.is_scalar()) return !node.children.empty();
  if (node.type == Node::Type::kBoolean) return ValueOf(node) == ScalarValue(true);
  const std::string_view text = Trim(WithoutBom(node.text));
  return !text.empty() && !EqualsIgnoringCase(text, "false") && (node.quoted || !IsNoOrOff(text));
}

// What a name stands for. The tree is looked into key by key, and not built, so that a template
// depends only on the keys that it names, and works where others have no place in the tree.
struct Found {
  const Node* node = nullptr;  // Something within a value,
  ValuePtr value;              // or a value,
  std::string prefix;          // or the mapping of the keys that start so.
  bool has_members = false;    // Of that mapping.

  bool exists() const { return node != nullptr || value || !prefix.empty(); }
};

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
    const Result<Found> found = Find(piece);
    if (!found.ok()) return found.error();
    if (!found->exists()) return Missing(piece);
    Result<std::string> text = Error{"is a mapping; name one of its members"};
    if (const Node* node = found->node) {
      if (node->is_null()) return Mistake(piece, "is null");
      text = Quoted(FlatText(*node), piece.quoting);
    } else if (found->value) {
      text = Quoted(*found->value->written(), piece.quoting);
    }
    if (!text.ok()) return Mistake(piece, text.error().message);
    Append(*text, /*content=*/true);
    return {};
  }

  Result<void> WriteSection(const Template::Piece& piece) {
    Result<Found> found = Find(piece);
    if (!found.ok()) return found.error();
    if (!found->exists() && !piece.optional) return Missing(piece);
    const Node* node = found->node;
    if (found->value && found->prefix.empty()) {
      const Result<const Node*> read = NodeFor(*found->value, piece);
      if (!read.ok()) return read.error();
      node = *read;
    }
    const bool truth = node != nullptr ? IsTrue(*node) : found->has_members;
    line_has_markup_ = true;
    if (piece.kind == Kind::kInvertedSection) return truth ? Result<void>() : Pass(piece, {});
    if (!truth) return {};
    if (node == nullptr) return Pass(piece, {.prefix = found->prefix, .has_members = true});
    if (node->is_map()) return Pass(piece, {node});
    if (!node->is_list()) return Pass(piece, *found);
    for (const Node& item : node->children) {
      if (Result<void> written = Pass(piece, {&item}); !written.ok()) return written;
    }
    return {};
  }

  Result<void> Pass(const Template::Piece& section, Found subject) {
    const bool enters = subject.exists();
    if (enters) sections_.push_back(std::move(subject));
    Result<void> written = Write(section.children);
    if (enters) sections_.pop_back();
    line_has_markup_ = true;  // The closing tag.
    return written;
  }

  // In the innermost section that has it, and else at the top.
  Result<Found> Find(const Template::Piece& piece) {
    const std::string& name = piece.text;
    if (name == "." && !sections_.empty()) return sections_.back();
    for (auto section = sections_.rbegin(); section != sections_.rend(); ++section) {
      if (section->node != nullptr) {
        if (const Node* node = members_.Descend(*section->node, name)) return Found{node};
      } else if (!section->prefix.empty()) {
        Result<Found> found = FindKey(section->prefix + name, piece);
        if (!found.ok() || found->exists()) return found;
      }
    }
    return FindKey(name, piece);
  }

  Result<Found> FindKey(const std::string& key, const Template::Piece& piece) {
    filled_.keys.insert(key);
    Found found{.value = FindValue(values_, key)};
    if (found.value && found.value->form.kind() != Form::Kind::kNull) return found;
    FindBelow(key + ".", found);
    if (found.exists()) return found;
    for (size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
      const ValuePtr document = FindValue(values_, std::string_view(key).substr(0, dot));
      if (!document || !FormatOfType(document->type)) continue;
      filled_.keys.insert(document->key);
      const Result<const Node*> root = NodeFor(*document, piece);
      if (!root.ok()) return root.error();
      if (const Node* node = members_.Descend(**root, key.substr(dot + 1))) return Found{node};
    }
    return found;
  }

  void FindBelow(const std::string& prefix, Found& found) {
    auto below = std::ranges::lower_bound(values_, prefix, {}, &Value::key);
    for (; below != values_.end() && (*below)->key.starts_with(prefix); ++below) {
      const Value& value = **below;
      // The document `app.yaml` does not make a mapping `app`.
      if (FormatOfType(value.type) && !value.form.IsStep(prefix.size() - 1)) continue;
      filled_.witnesses.insert(value.key);
      found.prefix = prefix;
      found.has_members = value.key != prefix || !value.form.is_empty_mapping();
      if (found.has_members) return;
    }
  }

  Result<const Node*> NodeFor(const Value& value, const Template::Piece& piece) {
    if (const auto known = nodes_.find(value.key); known != nodes_.end()) return &known->second;
    Result<Node> node = NodeOf(value, limits_);
    if (!node.ok()) {
      return Mistake(piece,
                     "is not a document that hotconf can read: it has a YAML tag, or is "
                     "past a limit");
    }
    if (value.type == ValueType::kText && node->is_scalar() &&
        Trim(WithoutBom(node->text)).starts_with('[')) {
      Result<std::vector<Node>> list = ParseDocuments(node->text, limits_, Syntax::kJson);
      if (list.ok()) *node = std::move(list->front());
      if (!list.ok() && list.error().code == ErrorCode::kLimit) {
        return Mistake(piece, list.error().message);
      }
    }
    return &nodes_.emplace(value.key, *std::move(node)).first->second;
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
  std::map<std::string, Node> nodes_;  // The values that have been looked into, by key.
  std::vector<Found> sections_;        // Innermost last.
  MemberIndex members_;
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
