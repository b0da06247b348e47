#include "agent/cli/inject/stream.h"

#include <re2/re2.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "agent/cli/inject/manifest_text.h"
#include "agent/cli/inject/nodes.h"
#include "base/core/json.h"
#include "base/core/replace.h"
#include "base/core/text.h"
#include "base/document/encoding.h"
#include "base/document/typing.h"

namespace hotconf::inject {
namespace {

using Texts = std::vector<std::string_view>;

// None unless that is all that `text` has.
Texts SplitJsonObjects(std::string_view text) {
  Texts objects;
  std::istringstream input{std::string(text)};
  for (size_t start = 0; start < text.size();) {
    if (!Trim(text.substr(start)).starts_with('{')) return {};
    try {
      Json ignored;
      input >> ignored;
    } catch (const Json::exception&) {
      return {};
    }
    const size_t end = std::min(text.find_first_not_of(" \t\r\n", input.tellg()), text.size());
    objects.push_back(text.substr(start, end - start));
    start = end;
  }
  return objects;
}

// YAML allows such a line inside no scalar.
Texts SplitAtMarkers(std::string_view text) {
  constexpr std::string_view kMarker = "\n---";
  Texts pieces;
  size_t start = 0;
  for (size_t at = text.find(kMarker); at != text.npos; at = text.find(kMarker, at + 1)) {
    if (!Trim(text.substr(at + kMarker.size(), 1)).empty()) continue;
    pieces.push_back(text.substr(start, at + 1 - start));
    start = at + 1;
  }
  pieces.push_back(text.substr(start));
  return pieces;
}

// Moves the lines of a piece to where they are in the stream. A Node does not say whether its key
// had quotes, so one without them, such as `on`, is given the name that Kubernetes reads there.
void Settle(Node& node, const Texts& lines, int lines_before) {
  const std::optional<std::string> read =
      NumberOrBoolean({.kind = Node::Kind::kScalar, .text = node.name}, Typing::kYaml11);
  if (read && node.line > 0 && static_cast<size_t>(node.line) <= lines.size()) {
    const RE2 plain(R"((?:^|[\s{,]))" + RE2::QuoteMeta(node.name) + R"(\s*:)");
    if (RE2::PartialMatch(std::string(lines[node.line - 1]), plain)) node.name = *read;
  }
  node.line += lines_before;
  for (Node& child : node.children) Settle(child, lines, lines_before);
}

bool IsList(const Node& node) {
  return At(node, {"kind"}).text.ends_with("List") && At(node, {"items"}).is_list();
}

void CollectObjects(const std::vector<Node>& nodes, std::vector<const Node*>& objects) {
  for (const Node& node : nodes) {
    if (IsList(node)) {
      CollectObjects(At(node, {"items"}).children, objects);
    } else {
      objects.push_back(&node);
    }
  }
}

// The marker and the comments that a piece starts with, such as Helm's `# Source:`.
std::string LeadOf(const std::string& piece) {
  static const RE2 kLead(R"(((?:---(?:[ \t]+#.*)?[ \t\r]*\n)?(?:[ \t\r]*(?:#.*)?\n)*))");
  std::string lead;
  RE2::PartialMatch(piece, kLead, &lead);
  return ReplaceAll(lead.starts_with("---") ? lead : "---\n" + lead, "\r\n", "\n");
}

// The piece's own document is the last.
std::string YamlPiece(const std::string& original, const std::vector<Node>& documents) {
  std::string text;
  for (const Node& document : documents) {
    text += &document == &documents.back() ? LeadOf(original) : "---\n";
    text += ManifestText(document);
  }
  return original.find("\r\n") != std::string::npos ? ReplaceAll(text, "\n", "\r\n") : text;
}

// One object stays one, which every reader of JSON can take.
std::string JsonPiece(std::vector<Node> objects) {
  if (objects.empty()) return "";
  if (objects.size() == 1) return ToJsonText(objects.front(), Typing::kStated) + "\n";
  Node list = NodeFromJson({{"apiVersion", "v1"}, {"kind", "List"}});
  MakeList(list, "items") = std::move(objects);
  return ToJsonText(list, Typing::kStated) + "\n";
}

}  // namespace

Result<ManifestStream> ManifestStream::Parse(std::string_view bytes) {
  std::string storage;
  const Result<std::string_view> text = DecodeText(bytes, {}, storage);
  if (!text.ok()) return text.error();
  ManifestStream stream;
  stream.marked_ = WithoutBom(bytes).size() < bytes.size();
  Texts pieces = SplitJsonObjects(*text);
  stream.json_ = !pieces.empty();
  if (!stream.json_) pieces = SplitAtMarkers(*text);
  int lines_before = 0;
  for (const std::string_view piece : pieces) {
    Result<std::vector<Node>> documents = ParseDocuments(piece, {}, Syntax::kMixedYaml);
    if (!documents.ok()) {
      Error error = documents.error();
      error.line += lines_before;
      return error;
    }
    const Texts lines = Split(piece, '\n');
    for (Node& document : *documents) Settle(document, lines, lines_before);
    lines_before += static_cast<int>(lines.size()) - 1;
    stream.pieces_.push_back({std::string(piece), *std::move(documents)});
  }
  return stream;
}

std::vector<const Node*> ManifestStream::Objects() const {
  std::vector<const Node*> objects;
  for (const Piece& piece : pieces_) CollectObjects(piece.documents, objects);
  return objects;
}

std::optional<std::vector<Node>> ManifestStream::Edited(const std::vector<Node>& nodes) const {
  std::vector<Node> edited;
  bool changed = false;
  for (const Node& node : nodes) {
    if (const auto found = replaced_.find(&node); found != replaced_.end()) {
      edited.insert(edited.end(), found->second.begin(), found->second.end());
      changed = true;
      continue;
    }
    Node& copy = edited.emplace_back(node);
    auto items = IsList(node) ? Edited(At(node, {"items"}).children) : std::nullopt;
    if (!items) continue;
    MakeList(copy, "items") = *std::move(items);
    Set(copy, "apiVersion", "v1");  // It may have been a list of one kind.
    Set(copy, "kind", "List");
    changed = true;
  }
  if (!changed) return std::nullopt;
  return edited;
}

std::string ManifestStream::Text() const {
  std::string text = marked_ ? "\ufeff" : "";
  for (const Piece& piece : pieces_) {
    std::optional<std::vector<Node>> edited = Edited(piece.documents);
    if (!edited) {
      text += piece.text;
    } else {
      text += json_ ? JsonPiece(*std::move(edited)) : YamlPiece(piece.text, *edited);
    }
  }
  return text;
}

}  // namespace hotconf::inject
