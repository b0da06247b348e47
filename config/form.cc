#include "config/form.h"

#include <algorithm>
#include <utility>

#include "base/core/hash.h"
#include "base/core/text.h"
#include "base/document/document.h"
#include "base/document/typing.h"

namespace hotconf {
namespace {

constexpr std::array<std::pair<Node::Type, Form::Kind>, 5> kKindsOfTypes = {{
    {Node::Type::kString, Form::Kind::kText},
    {Node::Type::kBoolean, Form::Kind::kBoolean},
    {Node::Type::kInteger, Form::Kind::kInteger},
    {Node::Type::kFloat, Form::Kind::kFloat},
    {Node::Type::kDateTime, Form::Kind::kDateTime},
}};

Form::Kind KindOfType(Node::Type type) {
  return std::ranges::find_if(kKindsOfTypes, [type](const auto& row) { return row.first == type; })
      ->second;
}

// Quotes count only where they change what a template does, so that adding them is no edit.
Form::Kind KindOfScalar(const Node& scalar) {
  return scalar.quoted && IsNoOrOff(scalar.text) ? Form::Kind::kString : KindOfType(scalar.type);
}

void SetScalar(Node& node, Form::Kind kind, std::string_view text) {
  const auto* row =
      std::ranges::find_if(kKindsOfTypes, [kind](const auto& each) { return each.second == kind; });
  node.kind = Node::Kind::kScalar;
  node.type = row != kKindsOfTypes.end() ? row->first : Node::Type::kString;
  node.quoted = kind == Form::Kind::kString;
  node.text = text;
}

bool SurvivesJson(const Node& scalar) {
  if (scalar.type == Node::Type::kString) return scalar.quoted || !IsNoOrOff(scalar.text);
  return NumberOrBoolean(scalar, Typing::kPortable) == scalar.text;
}

// Calls `visit` with each scalar at or below `node`, in the order written.
template <typename AnyNode, typename Visit>
void ForEachScalar(AnyNode& node, const Visit& visit) {
  if (node.is_scalar()) visit(node);
  for (AnyNode& child : node.children) ForEachScalar(child, visit);
}

}  // namespace

Form::Form(Kind kind, std::vector<size_t> dots, std::vector<Spelled> spelled) {
  // Never freed, since a static Form may outlive them.
  static const auto* const kPlain = [] {
    auto* plain = new std::array<Detail, kKindNames.size()>;
    for (size_t i = 0; i < plain->size(); ++i) (*plain)[i].kind = static_cast<Kind>(i);
    return plain;
  }();
  if (dots.empty() && spelled.empty()) {
    detail_ = {std::shared_ptr<void>(), &kPlain->at(static_cast<size_t>(kind))};
  } else {
    detail_ = std::make_shared<const Detail>(Detail{kind, std::move(dots), std::move(spelled)});
  }
}

const std::vector<size_t>& Form::dots() const {
  static const std::vector<size_t> kNone;
  return detail_ ? detail_->dots : kNone;
}

bool Form::IsStep(size_t dot) const { return !std::ranges::binary_search(dots(), dot); }

const std::vector<Form::Spelled>& Form::spelled() const {
  static const std::vector<Spelled> kNone;
  return detail_ ? detail_->spelled : kNone;
}

bool Form::operator==(const Form& other) const {
  return detail_ == other.detail_ ||
         (kind() == other.kind() && dots() == other.dots() && spelled() == other.spelled());
}

std::string FlatText(const Node& node) {
  if (node.is_null()) return "";
  return node.is_scalar() ? node.text : ToJsonText(node);
}

Form FormOf(const Node& node, std::vector<size_t> dots) {
  if (node.is_null()) return Form(Form::Kind::kNull, std::move(dots));
  if (node.is_scalar()) return Form(KindOfScalar(node), std::move(dots));
  std::vector<Form::Spelled> spelled;
  size_t index = 0;
  ForEachScalar(node, [&](const Node& scalar) {
    if (!SurvivesJson(scalar)) spelled.push_back({index, KindOfScalar(scalar), scalar.text});
    ++index;
  });
  return Form(node.is_list() ? Form::Kind::kList : Form::Kind::kMapping, std::move(dots),
              std::move(spelled));
}

Result<Node> NodeOf(std::string_view text, const Form& form, const Limits& limits) {
  if (form.kind() == Form::Kind::kNull) return Node{};
  if (form.is_empty_mapping()) return Node{.kind = Node::Kind::kMap};
  if (!form.is_json()) {
    Node scalar;
    SetScalar(scalar, form.kind(), text);
    return scalar;
  }
  Result<Node> node = ParseDocument(text, limits);
  if (!node.ok() || form.spelled().empty()) return node;
  auto next = form.spelled().begin();
  size_t index = 0;
  ForEachScalar(*node, [&](Node& scalar) {
    if (next != form.spelled().end() && next->index == index) {
      SetScalar(scalar, next->kind, next->text);
      ++next;
    }
    ++index;
  });
  return node;
}

std::vector<std::string_view> PathOf(std::string_view key, const Form& form) {
  if (form.is_empty_mapping() && key.ends_with('.')) key.remove_suffix(1);
  std::vector<std::string_view> path;
  size_t start = 0;
  for (size_t dot = key.find('.'); dot != std::string_view::npos; dot = key.find('.', dot + 1)) {
    if (!form.IsStep(dot)) continue;
    path.push_back(key.substr(start, dot - start));
    start = dot + 1;
  }
  path.push_back(key.substr(start));
  return path;
}

void AddDots(std::string_view name, size_t offset, std::vector<size_t>& dots) {
  for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    dots.push_back(offset + dot);
  }
}

bool IsNoOrOff(std::string_view text) {
  return EqualsIgnoringCase(text, "no") || EqualsIgnoringCase(text, "off");
}

std::string FormStamp(std::string_view text, const Form& form) {
  if (!form.is_parsed()) return "";
  const Form::Kind plain = text.empty()            ? Form::Kind::kNull
                           : text.starts_with('[') ? Form::Kind::kList
                                                   : KindOfType(CoreType(text));
  if (form == Form(plain)) return "";
  Digest digest;
  digest.Add(Form::KindName(form.kind()));
  for (const size_t dot : form.dots()) digest.Add(std::to_string(dot));
  for (const Form::Spelled& scalar : form.spelled()) {
    digest.Add(Form::KindName(scalar.kind)).Add(std::to_string(scalar.index)).Add(scalar.text);
  }
  return digest.Finish();
}

}  // namespace hotconf
