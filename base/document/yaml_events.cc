// Feeds a DocumentBuilder from yaml-cpp's event parser, and refuses what that lets through.
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/core/text.h"
#include "base/document/document_builder.h"
#include "base/document/typing.h"

namespace hotconf {
namespace {

// yaml-cpp has no other way to end a parse early.
struct StopParsing : std::exception {};

// yaml-cpp takes 280 bytes for each open bracket before it reports the first. This counts those
// in quotes too, so it refuses only what is far past the limit.
bool OpensFarTooManyBrackets(std::string_view text, size_t max_depth) {
  constexpr size_t kMargin = 50'000;
  size_t open = 0;
  for (const char c : text) {
    if ((c == '[' || c == '{') && ++open > max_depth + kMargin) return true;
    if ((c == ']' || c == '}') && open > 0) --open;
  }
  return false;
}

// What is wrong with the line's indentation, or "".
std::string IndentationFault(std::string_view line) {
  const size_t text = line.find_first_not_of(" \t\r");
  if (text == std::string_view::npos) return "";
  if (line.find('\t') < text) return "is indented with a tab; YAML allows only spaces there";
  if (!line.substr(text).starts_with("\u00a0")) return "";
  return "is indented with a non-breaking space, as pasted from a web page; use plain spaces";
}

// On a file's last line, yaml-cpp takes `b` or `b:2` for a key without a value.
bool IntroducesValue(std::string_view key_line) {
  key_line = Trim(key_line);
  return key_line.ends_with(':') ||
         std::ranges::any_of(std::array{": ", ":\t", "? "}, [&](auto mark) {
           return key_line.find(mark) != std::string_view::npos;
         });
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
    // After a stray comma the parser yields empty documents for ever, without moving.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      Refuse("not valid YAML: a stray comma or bracket", mark.line + 1);
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (bare_key_line_ != 0) {
      Refuse("a key has no colon and space after it, or the file was cut short", bare_key_line_);
    }
    builder_.Leaf({.line = mark.line + 1}, anchor);
    Next();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.Alias(anchor, mark.line + 1);
    Next();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const int line = mark.line + 1;
    const bool is_key = builder_.expects_key();
    // Outside brackets, where a line's length is no concern and its indentation has meaning.
    const std::string_view key_line = is_key && !in_flow_.back() ? LineAt(mark) : "";
    CheckIndentation(key_line, line);
    if (!IsUtf8(value)) Refuse("an escape gives text that is not UTF-8; write it as \\uXXXX", line);
    const bool quoted = tag == "!" || tag == "tag:yaml.org,2002:str";
    builder_.Leaf({.kind = Node::Kind::kScalar,
                   .type = quoted ? Node::Type::kString : CoreType(value),
                   .quoted = quoted,
                   .line = line,
                   .text = value},
                  anchor);
    Next();
    if ((!key_line.empty() && !IntroducesValue(key_line)) ||
        (is_key && in_flow_.back() && SwallowedItsValue(value, From(mark.pos)))) {
      bare_key_line_ = line;
    }
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    if (style != YAML::EmitterStyle::Flow) CheckIndentation(LineAt(mark), mark.line + 1);
    Open(Node::Kind::kList, mark, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Open(Node::Kind::kMap, mark, anchor, style);
  }
  void OnSequenceEnd() override { OnMapEnd(); }
  void OnMapEnd() override {
    in_flow_.pop_back();
    builder_.Close();
    Next();
  }

  std::string_view LineAt(const YAML::Mark& mark) const {
    const std::string_view rest = From(mark.pos - mark.column);
    return rest.substr(0, rest.find('\n'));
  }

 private:
  std::string_view From(int position) const {
    return text_.substr(std::min<size_t>(std::max(position, 0), text_.size()));
  }
  void Open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    in_flow_.push_back(in_flow_.back() || style == YAML::EmitterStyle::Flow);
    builder_.Open({.kind = kind, .line = mark.line + 1}, anchor);
    Next();
  }
  void CheckIndentation(std::string_view text, int line) {
    if (std::string fault = IndentationFault(text); !fault.empty()) Refuse(std::move(fault), line);
  }
  void Next() {
    bare_key_line_ = 0;
    if (builder_.failed()) throw StopParsing();
  }
  void Refuse(std::string message, int line) {
    builder_.Fail({std::move(message)}, line);
    Next();
  }

  std::string_view text_;
  DocumentBuilder& builder_;
  std::vector<bool> in_flow_ = {false};
  int document_start_ = -1;
  int bare_key_line_ = 0;  // The last event was a key, on this line, that has no colon.
};

}  // namespace

void BuildFromYaml(std::string_view text, DocumentBuilder& builder) {
  if (OpensFarTooManyBrackets(text, builder.limits().depth)) {
    builder.Fail(OverLimit("nests deeper", "depth", builder.limits().depth), 0);
    return;
  }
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
