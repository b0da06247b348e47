// The functions of JSON, YAML, base64 and hashes.
#include <fmt/core.h>

#include <algorithm>

#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/functions.h"
#include "base/core/hash.h"
#include "base/core/text.h"
#include "base/formats/format.h"

namespace hotconf::go_template {
namespace {

// A writer cannot be stopped half way, so this pays for the most that it can make of `text`.
std::string ForWriting(const Call& call, std::string_view text, size_t depth) {
  constexpr size_t kCopies = 3;
  constexpr size_t kEscapeBytes = 6;
  Budget& budget = call.run().budget();
  budget.Make(text.size(), kCopies);
  const auto is_special = [](unsigned char c) {
    return c < ' ' || c > '~' || c == '"' || c == '\\';
  };
  budget.Make(std::ranges::count_if(text, is_special), kCopies * kEscapeBytes);
  budget.Make(std::ranges::count(text, '\n') + 1, kCopies * depth);
  if (!IsUtf8(text)) Fail("can write only UTF-8 text; pass other bytes through b64enc");
  return std::string(text);
}

Node NodeOf(const Call& call, const Value& value, size_t depth = 0) {
  Run& run = call.run();
  const Budget::Level level(run.budget());
  run.budget().Make(2 * sizeof(Node));
  RefuseMissing(run, value);
  if (value.is_nil()) return {};
  if (!value.has_members()) {
    const Node::Type type = value.is_string()                  ? Node::Type::kString
                            : value.is_int()                   ? Node::Type::kInteger
                            : value.kind == Value::Kind::kBool ? Node::Type::kBoolean
                                                               : Node::Type::kFloat;
    return {.kind = Node::Kind::kScalar,
            .type = value.node != nullptr ? value.node->type : type,
            .quoted = value.node != nullptr && value.node->quoted,
            .text = ForWriting(call, call.String(value).text, depth)};
  }
  Node node{.kind = value.is_map() ? Node::Kind::kMap : Node::Kind::kList};
  for (const Member& member : run.Members(value)) {
    node.children.push_back(NodeOf(call, run.Take(value, member), depth + 1));
    node.children.back().name = ForWriting(call, member.name, depth);
  }
  return node;
}

Value AsJson(const Call& call) {
  return call.run().MakeString(ToJsonText(NodeOf(call, call[0]), Typing::kStated));
}

Value AsYaml(const Call& call) {
  Errors errors;
  std::string text = WriteDocument(Format::kYaml, NodeOf(call, call[0]), errors);
  if (!errors.empty()) Fail(errors.front().message, call.run().KeyOf(call[0]));
  if (text.ends_with('\n')) text.pop_back();
  return call.run().MakeString(std::move(text));
}

Value FromJson(const Call& call) {
  constexpr size_t kBytesPerNode = 4 * sizeof(Node);
  const std::string_view text = call.Text(0);
  Budget& budget = call.run().budget();
  budget.Make(text.size() * 8 + kBytesPerNode);
  Limits limits = budget.limits();
  limits.nodes = budget.bytes_left() / kBytesPerNode;
  const Result<std::vector<Node>> documents = ParseDocuments(text, limits, Syntax::kJson);
  if (!documents.ok() || documents->size() > 1 || Trim(text).empty()) {
    const bool limit = !documents.ok() && documents.error().code == ErrorCode::kLimit;
    Fail(fmt::format("{} needs one JSON value{}", call.name(),
                     limit ? " within limits.nodes and limits.depth" : ""),
         call.run().KeyOf(call[0]));
  }
  return documents->empty() ? Value() : call.run().MakeFrom(documents->front());
}

Value ToBase64(const Call& call) {
  const std::string_view bytes = call.Text(0);
  call.run().budget().Make(bytes.size());
  return call.run().MakeString(Base64Encode(bytes));
}

Value FromBase64(const Call& call) {
  const std::string_view text = call.Text(0);
  call.run().budget().Make(text.size());
  std::optional<std::string> bytes = Base64Decode(text);
  if (!bytes) Fail("b64dec needs base64", call.run().KeyOf(call[0]));
  return call.run().MakeString(*std::move(bytes));
}

Value Sha256Sum(const Call& call) {
  constexpr size_t kSetUpSteps = 20;
  call.run().budget().Step(kSetUpSteps);
  return call.run().MakeString(Sha256(call.Text(0)));
}

constexpr Function kEncodingFunctions[] = {
    {"toJson", 1, 1, AsJson},       {"toYaml", 1, 1, AsYaml},   {"fromJson", 1, 1, FromJson},
    {"json", 1, 1, FromJson},       {"b64enc", 1, 1, ToBase64}, {"b64dec", 1, 1, FromBase64},
    {"sha256sum", 1, 1, Sha256Sum},
};

}  // namespace

std::span<const Function> EncodingFunctions() { return kEncodingFunctions; }

}  // namespace hotconf::go_template
