// INI as Python's configparser reads it without interpolation, but keys keep their letter case,
// may come before the first section, and are not inherited from [DEFAULT].
#include <optional>

#include "base/document/document_builder.h"
#include "base/formats/readers.h"

namespace hotconf {
namespace {

bool IsIniComment(std::string_view trimmed) {
  return trimmed.starts_with('#') || trimmed.starts_with(';');
}

class IniReader {
 public:
  explicit IniReader(const Limits& limits) : builder_(limits) {}

  Result<Node> Read(std::string_view text) && {
    while (!text.empty() && !builder_.failed()) Line(TakeLine(text));
    if (!started_) return Node{};
    EndValue();
    if (in_section_) builder_.Close();
    builder_.Close();
    Result<std::vector<Node>> documents = std::move(builder_).Finish();
    if (!documents.ok()) return documents.error();
    return std::move(documents->front());
  }

 private:
  void Line(std::string_view line) {
    ++line_;
    const std::string_view content = TrimUnicode(line);
    if (content.empty()) ++blank_lines_;
    if (content.empty() || IsIniComment(content)) return;
    const size_t blank_lines = std::exchange(blank_lines_, 0);
    const size_t indentation = content.data() - line.data();
    if (value_ && indentation > key_indentation_) {
      value_->text.append(blank_lines + 1, '\n').append(content);
      return;
    }
    if (!std::exchange(started_, true)) builder_.Open({.kind = Node::Kind::kMap, .line = line_});
    EndValue();
    key_indentation_ = indentation;
    content.starts_with('[') ? Section(content) : Pair(content);
  }

  void Section(std::string_view content) {
    const size_t end = content.find(']');
    if (end == std::string_view::npos) return Refuse("a section's name has no closing ]");
    const std::string_view after = TrimUnicode(content.substr(end + 1));
    if (end == 1) return Refuse("a section has no name");
    if (!after.empty() && !IsIniComment(after)) return Refuse("text follows a section's name");
    if (std::exchange(in_section_, true)) builder_.Close();
    Name(content.substr(1, end - 1));
    builder_.Open({.kind = Node::Kind::kMap, .line = line_});
  }

  void Pair(std::string_view content) {
    const size_t mark = content.find_first_of("=:");
    if (mark == std::string_view::npos) {
      return Refuse("a line must be `key = value`, `[section]` or a comment");
    }
    if (mark == 0) return Refuse("a value has no key");
    Name(TrimUnicode(content.substr(0, mark)));
    value_ = {.kind = Node::Kind::kScalar,
              .line = line_,
              .text = std::string(TrimUnicode(content.substr(mark + 1)))};
  }

  void Name(std::string_view name) {
    builder_.Leaf(
        {.kind = Node::Kind::kScalar, .quoted = true, .line = line_, .text = std::string(name)});
  }
  void EndValue() {
    if (value_) builder_.Leaf(*std::exchange(value_, std::nullopt));
  }
  void Refuse(const std::string& cause) { builder_.Fail({"not valid INI: " + cause}, line_); }

  DocumentBuilder builder_;
  int line_ = 0;
  bool started_ = false;
  bool in_section_ = false;
  std::optional<Node> value_;  // Lines that are indented further than its key continue it.
  size_t key_indentation_ = 0;
  size_t blank_lines_ = 0;  // Since the last line with content.
};

}  // namespace

Result<Node> ReadIni(std::string_view text, const Limits& limits) {
  return IniReader(limits).Read(text);
}

}  // namespace hotconf
