#include "config/merge_patch.h"

#include <unordered_map>
#include <utility>

#include "base/core/hash.h"
#include "base/core/replace.h"
#include "config/fault.h"
#include "config/value_type.h"

namespace hotconf {
namespace {

void Patch(Node& target, Node patch) {
  patch.name = std::move(target.name);
  if (!patch.is_map()) {
    target = std::move(patch);
    return;
  }
  std::vector<Node> members = target.is_map() ? std::move(target.children) : std::vector<Node>();
  std::unordered_map<std::string, size_t> places;
  for (size_t i = 0; i < members.size(); ++i) places.emplace(members[i].name, i);
  std::vector<bool> removed(members.size() + patch.children.size());
  for (Node& member : std::exchange(patch.children, {})) {
    const auto [place, added] = places.emplace(member.name, members.size());
    if (added) members.push_back({.name = member.name});
    removed[place->second] = member.is_null();
    Patch(members[place->second], std::move(member));
  }
  for (size_t i = 0; i < members.size(); ++i) {
    if (!removed[i]) patch.children.push_back(std::move(members[i]));
  }
  target = std::move(patch);
}

// The lines of a merged document mean nothing, so each node has its entry's place there.
void MarkAsFrom(Node& node, int part) {
  node.line = part;
  for (Node& child : node.children) MarkAsFrom(child, part);
}

// Nothing if it has only comments, and so patches nothing.
Result<std::optional<Node>> DocumentOf(const Entry& entry, Format format, const Limits& limits) {
  if (entry.form.is_json() && format != Format::kToml) {
    Result<Node> node = NodeOf(*entry.bytes, entry.form, limits);
    if (!node.ok()) return node.error();
    return std::optional(*std::move(node));
  }
  Result<std::vector<Node>> documents = ReadDocuments(format, *entry.bytes, limits);
  if (!documents.ok()) return documents.error();
  if (documents->empty()) return std::nullopt;
  if (documents->size() == 1) return std::optional(std::move(documents->front()));
  return Error{.message = "a second document starts here, but `merge` takes only one",
               .line = (*documents)[1].line};
}

// The line of each node is an index into ContributingEntries().
std::optional<Node> Merged(const Value& value, const Limits& limits, Errors& errors) {
  const std::vector<EntryPtr> parts = ContributingEntries(value);
  std::optional<Node> merged;
  for (size_t i = parts.size(); i-- > 0;) {
    Result<std::optional<Node>> read =
        DocumentOf(*parts[i], FormatOfType(value.type).value(), limits);
    if (!read.ok()) {
      ReportInEntry({.key = value.key, .secret = value.secret, .entry = parts[i]}, {read.error()},
                    errors);
      continue;
    }
    std::optional<Node>& document = *read;
    if (!document) continue;
    MarkAsFrom(*document, static_cast<int>(i));
    if (merged) {
      Patch(*merged, *std::move(document));
    } else {
      merged = std::move(document);
    }
  }
  return merged;
}

void ListMembers(const Node& node, const std::string& pointer, const std::vector<EntryPtr>& parts,
                 std::vector<GivenMember>& members) {
  if (!node.is_map() || node.children.empty()) {
    return members.push_back({pointer, parts.at(node.line)});
  }
  for (const Node& child : node.children) {
    ListMembers(child, pointer + "/" + ReplaceAll(ReplaceAll(child.name, "~", "~0"), "/", "~1"),
                parts, members);
  }
}

}  // namespace

void MergePatches(Value& value, const Limits& limits, Errors& errors) {
  const std::optional<Node> merged = Merged(value, limits, errors);
  if (!merged) return;
  Errors unwritable;
  value.bytes = MakeBytes(RewriteDocument(FormatOfType(value.type).value(), *merged, unwritable));
  value.hash = Hash::Of(value.text());
  value.form = Form(Form::Kind::kText, value.form.dots());
  ReportInEntry(value, unwritable, errors);
}

std::vector<GivenMember> MembersOf(const Value& value, const Limits& limits) {
  Errors none;  // It has passed the verdict.
  std::vector<GivenMember> members;
  if (const std::optional<Node> merged = Merged(value, limits, none)) {
    ListMembers(*merged, "", ContributingEntries(value), members);
  }
  return members;
}

}  // namespace hotconf
