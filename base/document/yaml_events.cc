// Feeds a DocumentBuilder from yaml-cpp's event parser, and refuses what that lets through.
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <new>
#include <sstream>

#include "base/core/text.h"
#include "base/document/document_builder.h"
#include "base/document/yaml_scalar.h"
#include "base/document/yaml_tokens.h"

namespace hotconf {
namespace {

// yaml-cpp has no other way to end a parse early.
struct StopParsing : std::exception {};

// What is wrong with the line's indentation, or "".
std::string IndentationFault(std::string_view line) {
  const size_t text = line.find_first_not_of(" \t\r");
  if (text == std::string_view::npos) return "";
  if (line.find('\t') < text) return kYamlTab;
  if (!line.substr(text).starts_with("\u00a0")) return "";
  return "is indented with a non-breaking space, as pasted from a web page; use plain spaces";
}

// `{a:b}` is the key "a:b" without a value. Keys are shown, and the value may be a secret.
bool SwallowedItsValue(std::string_view key, std::string_view from_key) {
  if (key.find(':') == std::string_view::npos || !from_key.starts_with(key)) return false;
  const size_t next = from_key.find_first_not_of(" \t", key.size());
  return next == std::string_view::npos || from_key[next] != ':';
}

class YamlEvents final : public YAML::EventHandler {
 public:
  YamlEvents(std::string_view text, DocumentBuilder& builder) : text_(text), builder_(builder) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp begins a document wherever the last one cannot go on, and at a comma for ever.
    const std::string_view start = From(mark.pos);
    if (!std::exchange(started_, true) || start.starts_with("---")) return;
    CheckIndentation(LineAt(mark), mark.line + 1);
    Refuse(start.starts_with(',') ? "not valid YAML: a stray comma"
                                  : "not valid YAML: this does not continue the document; check "
                                    "its indentation and the first line's, or put --- before it",
           mark.line + 1);
  }
  void OnDocumentEnd() override {}

  void OnAnchor(const YAML::Mark& mark, const std::string& name) override {
    constexpr std::string_view kAllowed =
        "0123456789-_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    if (name.find_first_not_of(kAllowed) == std::string::npos) return;
    Refuse(
        "not valid YAML: an anchor's name may have only letters, digits, - and _; if the & is "
        "part of the value, put the value in quotes",
        mark.line + 1);
  }
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // yaml-cpp may take `b` or `b:2` for a key without a value, whose null then has the key's mark.
    if (key_ && (key_->mark.pos == mark.pos || key_->swallowed_value)) {
      Refuse(kYamlKeyWithoutColon, key_->mark.line + 1);
    }
    if (open_.back().kind == Node::Kind::kList && From(mark.pos).starts_with(',')) {
      Refuse("not valid YAML: a comma has no item before it", mark.line + 1);
    }
    builder_.Leaf({.line = mark.line + 1}, anchor);
    Next();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const bool is_key = builder_.expects_key();
    builder_.Alias(anchor, mark.line + 1);
    Next();
    if (is_key) key_ = {.mark = mark};
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const bool is_key = builder_.expects_key();
    const bool in_flow = open_.back().in_flow;
    // Outside brackets, where a line's length is no concern and its indentation has meaning.
    if (is_key && !in_flow) CheckIndentation(LineAt(mark), mark.line + 1);
    Node scalar = YamlScalarNode(From(mark.pos), tag, value);
    scalar.line = mark.line + 1;
    builder_.Leaf(std::move(scalar), anchor);
    Next();
    if (is_key) key_ = {mark, in_flow && SwallowedItsValue(value, From(mark.pos))};
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    if (style != YAML::EmitterStyle::Flow) CheckIndentation(LineAt(mark), mark.line + 1);
    Open(Node::Kind::kList, mark, tag, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Open(Node::Kind::kMap, mark, tag, anchor, style);
  }
  void OnSequenceEnd() override { OnMapEnd(); }
  void OnMapEnd() override {
    open_.pop_back();
    builder_.Close();
    Next();
  }

  std::string_view LineAt(const YAML::Mark& mark) const {
    const std::string_view rest = From(mark.pos - mark.column);
    return rest.substr(0, rest.find('\n'));
  }

 private:
  struct Collection {
    Node::Kind kind = Node::Kind::kNull;
    bool in_flow = false;
  };
  struct Key {
    YAML::Mark mark;
    bool swallowed_value = false;
  };

  std::string_view From(int position) const {
    return text_.substr(std::min<size_t>(std::max(position, 0), text_.size()));
  }
  void Open(Node::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    open_.push_back({kind, open_.back().in_flow || style == YAML::EmitterStyle::Flow});
    builder_.Open({.kind = kind, .tagged = !IsPlainCollectionTag(kind, tag), .line = mark.line + 1},
                  anchor);
    Next();
  }
  void CheckIndentation(std::string_view text, int line) {
    if (std::string fault = IndentationFault(text); !fault.empty()) Refuse(std::move(fault), line);
  }
  void Next() {
    key_.reset();
    if (builder_.failed()) throw StopParsing();
  }
  void Refuse(std::string message, int line) {
    builder_.Fail({std::move(message)}, line);
    Next();
  }

  std::string_view text_;
  DocumentBuilder& builder_;
  std::vector<Collection> open_ = {{}};
  bool started_ = false;
  std::optional<Key> key_;  // If that was the last event.
};

}  // namespace

void BuildFromYaml(std::string_view text, DocumentBuilder& builder) {
  const Result<void> tokens = CheckYamlTokens(text, builder.limits(), builder.syntax());
  if (!tokens.ok()) return builder.Fail(tokens.error(), tokens.error().line);
  // yaml-cpp ends an unclosed quote silently at the end of the input, but not at a document
  // marker. The final newline makes a last `|` block the same whether or not the file has one.
  std::istringstream input(std::string(text) + (text.ends_with('\n') ? "" : "\n") + "...\n");
  YamlEvents events(text, builder);
  try {
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const StopParsing&) {
    return;  // The builder has the reason.
  } catch (const std::bad_alloc&) {
    builder.Fail({"takes more memory to read than there is; lower limits.nodes", ErrorCode::kLimit},
                 0);
  } catch (const YAML::Exception& error) {
    const int last_line = static_cast<int>(std::ranges::count(Trim(text), '\n')) + 1;
    const int line = std::min(error.mark.line + 1, last_line);
    if (std::string fault = IndentationFault(events.LineAt(error.mark)); !fault.empty()) {
      builder.Fail({std::move(fault)}, line);
    } else if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) {
      builder.Fail({"not valid YAML: a quote opened on or before this line is never closed"}, line);
    } else {
      // After a colon the message quotes the text, which may be a secret.
      builder.Fail({"not valid YAML: " + error.msg.substr(0, error.msg.find(':'))}, line);
    }
  }
}

}  // namespace hotconf
