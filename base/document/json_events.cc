// Feeds a DocumentBuilder from nlohmann-json's event parser.
#include <algorithm>
#include <istream>
#include <streambuf>

#include "base/core/json.h"
#include "base/document/document_builder.h"

namespace hotconf {
namespace {

// The parser does not say where it is, so it reads from a buffer that does.
class LineCountingBuffer final : public std::streambuf {
 public:
  explicit LineCountingBuffer(std::string_view text) : counted_(text.data()) {
    char* begin = const_cast<char*>(text.data());  // The get area is never written.
    setg(begin, begin, begin + text.size());
  }

  // The line of the token just read. To end a number the parser reads one character more.
  int Line() {
    const char* last = std::max<const char*>(gptr() - 1, counted_);
    line_ += static_cast<int>(std::count(counted_, last, '\n'));
    counted_ = last;
    return line_;
  }

  // What is not read yet, without space before it.
  std::string_view Rest() const {
    const std::string_view rest(gptr(), egptr() - gptr());
    return rest.substr(std::min(rest.find_first_not_of(" \t\n"), rest.size()));
  }

 private:
  const char* counted_;
  int line_ = 1;
};

class JsonEvents final : public Json::json_sax_t {
 public:
  JsonEvents(LineCountingBuffer& input, DocumentBuilder& builder)
      : input_(input), builder_(builder) {}

  bool null() override { return Leaf({}); }
  bool boolean(bool value) override { return Scalar(value ? "true" : "false", Type::kBoolean); }
  // The parser calls this only for a number with a minus sign.
  bool number_integer(int64_t value) override {
    return Scalar(value == 0 ? "-0" : std::to_string(value), Type::kInteger);
  }
  bool number_unsigned(uint64_t value) override {
    return Scalar(std::to_string(value), Type::kInteger);
  }
  bool number_float(double /*value*/, const std::string& text) override {
    // Also for an integer beyond 64 bits.
    const bool whole = text.find_first_of(".eE") == std::string::npos;
    return Scalar(text, whole ? Type::kInteger : Type::kFloat);
  }
  bool string(std::string& text) override { return Scalar(std::move(text), Type::kString); }
  bool key(std::string& text) override { return string(text); }
  bool start_object(size_t /*size*/) override { return Open(Node::Kind::kMap); }
  bool start_array(size_t /*size*/) override { return Open(Node::Kind::kList); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    builder_.Close();
    return !builder_.failed();
  }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  using Type = Node::Type;

  bool Scalar(std::string text, Type type) {
    return Leaf({.kind = Node::Kind::kScalar,
                 .type = type,
                 .quoted = type == Type::kString,
                 .text = std::move(text)});
  }
  bool Leaf(Node node) {
    node.line = input_.Line();
    builder_.Leaf(std::move(node));
    return !builder_.failed();
  }
  bool Open(Node::Kind kind) {
    builder_.Open({.kind = kind, .line = input_.Line()});
    return !builder_.failed();
  }

  LineCountingBuffer& input_;
  DocumentBuilder& builder_;
};

}  // namespace

bool BuildFromJson(std::string_view text, DocumentBuilder& builder) {
  LineCountingBuffer buffer(text);
  std::istream input(&buffer);
  JsonEvents events(buffer, builder);
  // Objects may follow one another, as `jq` prints them and kubectl reads them.
  const bool stream = builder.syntax() == Syntax::kYaml || builder.syntax() == Syntax::kMixedYaml;
  if (!stream || !buffer.Rest().starts_with('{')) {
    return Json::sax_parse(input, &events) || builder.failed();
  }
  while (buffer.Rest().starts_with('{')) {
    if (!Json::sax_parse(input, &events, Json::input_format_t::json, /*strict=*/false)) {
      return builder.failed();
    }
  }
  return buffer.Rest().empty();
}

}  // namespace hotconf
