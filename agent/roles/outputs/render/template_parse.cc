// The library parses. Its renderer is not used, since it cannot fail on a missing name.
#include <algorithm>
#include <charconv>
#include <exception>
#include <kainjow/mustache.hpp>

#include "agent/roles/outputs/render/template.h"
#include "base/core/text.h"

namespace hotconf::render {
namespace {

namespace mustache = kainjow::mustache;
using Component = mustache::component<std::string>;
using PieceKind = Template::Piece::Kind;

class Translator {
 public:
  Translator(std::string_view text, const Limits& limits) : limits_(limits) {
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '\n') line_ends_.push_back(at);
    }
  }

  Result<std::vector<Template::Piece>> Children(const Component& parent, size_t depth) const {
    if (depth > limits_.depth) return OverLimit("nested more deeply", "depth", limits_.depth);
    std::vector<Template::Piece> pieces;
    for (const Component& child : parent.children) {
      Result<Template::Piece> piece = Translate(child);
      if (!piece.ok()) return piece.error();
      Result<std::vector<Template::Piece>> children = Children(child, depth + 1);
      if (!children.ok()) return children;
      piece->children = *std::move(children);
      if (piece->kind == PieceKind::kText && !pieces.empty() && pieces.back().kind == piece->kind) {
        pieces.back().text += piece->text;
      } else {
        pieces.push_back(*std::move(piece));
      }
    }
    return pieces;
  }

  // The library's messages end in " at OFFSET".
  Error Located(const std::string& message) const {
    const size_t at = message.rfind(" at ");
    size_t offset = 0;
    std::from_chars(message.data() + at + 4, message.data() + message.size(), offset);
    return {.message = Printable(message.substr(0, at)), .line = LineOf(offset)};
  }

 private:
  int LineOf(size_t offset) const {
    return 1 + static_cast<int>(std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin());
  }

  Result<Template::Piece> Translate(const Component& from) const {
    const int line = LineOf(from.position);
    switch (from.tag.type) {
      case mustache::tag_type::text:
        return Template::Piece{from.is_newline() ? PieceKind::kLineEnd : PieceKind::kText,
                               from.text};
      case mustache::tag_type::variable:
      case mustache::tag_type::unescaped_variable:
        return Variable(from.tag.name, line);
      case mustache::tag_type::section_begin:
        return Section(PieceKind::kSection, from.tag.name, line);
      case mustache::tag_type::section_begin_inverted:
        return Section(PieceKind::kInvertedSection, from.tag.name, line);
      case mustache::tag_type::partial:
        return Error{.message = "partials are not supported; put their text here", .line = line};
      default:
        return Template::Piece{PieceKind::kComment};
    }
  }

  static Result<Template::Piece> Variable(std::string_view tag, int line) {
    const size_t bar = tag.rfind('|');
    Template::Piece piece{PieceKind::kVariable, std::string(Trim(tag.substr(0, bar))), line};
    if (bar == std::string_view::npos) return piece;
    const std::string_view quoting = Trim(tag.substr(bar + 1));
    if (quoting == "json") piece.quoting = Quoting::kJson;
    if (quoting == "yaml") piece.quoting = Quoting::kYaml;
    if (quoting == "shell") piece.quoting = Quoting::kShell;
    if (piece.quoting != Quoting::kNone) return piece;
    return Error{.message = Quote(quoting) + " is not one of: json, yaml, shell", .line = line};
  }

  static Template::Piece Section(PieceKind kind, std::string name, int line) {
    const bool optional = name.ends_with('?');
    if (optional) name.pop_back();
    return {.kind = kind, .text = std::move(name), .line = line, .optional = optional};
  }

  const Limits& limits_;
  std::vector<size_t> line_ends_;
};

}  // namespace

Result<Template> Template::Parse(std::string_view text, const Limits& limits) {
  const std::string source(WithoutBom(text));
  mustache::context<std::string> no_data;
  mustache::context_internal<std::string> context(no_data);
  Component root;
  std::string mistake;
  try {
    mustache::parser<std::string>(source, context, root, mistake);
  } catch (const std::exception& error) {
    return Error{std::string("not a Mustache template: ") + error.what()};
  }
  const Translator translator(source, limits);
  if (!mistake.empty()) return translator.Located(mistake);
  Result<std::vector<Piece>> pieces = translator.Children(root, 0);
  if (!pieces.ok()) return pieces.error();
  Template parsed;
  parsed.pieces_ = *std::move(pieces);
  return parsed;
}

}  // namespace hotconf::render
