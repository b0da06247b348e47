#include "agent/cli/inject/record.h"

#include <algorithm>
#include <utility>

#include "agent/cli/inject/nodes.h"
#include "base/core/json.h"
#include "base/document/reader.h"

namespace hotconf::inject {
namespace {

const std::string& NameOfItem(const Node& item) { return At(item, {"name"}).text; }

void UndoField(const Reader& field, Node& spec) {
  const std::string set = field.Required("set").Text();
  if (At(spec, {field.name()}).text != set) return;
  if (field["was"].present()) {
    SetNode(spec, field.name(), field["was"].node());
  } else {
    Erase(spec, field.name());
  }
}

void UndoInsertion(const Reader& list, Node& spec) {
  if (!At(spec, {list.name()}).is_list()) return;
  const std::vector<std::string> names = list.Texts();
  std::erase_if(MakeList(spec, list.name()),
                [&](const Node& item) { return std::ranges::count(names, NameOfItem(item)) > 0; });
  EraseIfEmpty(spec, list.name());
}

void UndoEmptyDir(const Node& original, Node& spec) {
  if (!At(spec, {"volumes"}).is_list()) return;
  for (Node& volume : MakeList(spec, "volumes")) {
    if (NameOfItem(volume) == NameOfItem(original) && volume.Find("emptyDir") != nullptr)
      volume = original;
  }
}

}  // namespace

RecordedEdit::RecordedEdit(Node& pod_template, const std::string& owner)
    : template_(pod_template), record_(NodeFromJson({{"owner", owner}})) {}

Node& RecordedEdit::spec() { return Make(template_, {"spec"}); }

void RecordedEdit::SetField(std::string_view key, const Json& value) {
  const Node& was = At(spec(), {key});
  if (AsKubernetesReads(was) == value) return;
  Node& field = Make(record_, {"fields", key});
  Set(field, "set", value);
  if (!was.is_null()) SetNode(field, "was", was);
  Set(spec(), key, value);
}

void RecordedEdit::Insert(std::string_view list, size_t index, const std::vector<Node>& items) {
  std::vector<Node>& all = MakeList(spec(), list);
  all.insert(all.begin() + static_cast<ptrdiff_t>(std::min(index, all.size())), items.begin(),
             items.end());
  for (const Node& item : items)
    MakeList(Make(record_, {"added"}), list).push_back(NodeFromJson(NameOfItem(item)));
}

void RecordedEdit::MakeEmptyDir(const std::string& volume, bool in_memory) {
  Node& found = *std::ranges::find(MakeList(spec(), "volumes"), volume, NameOfItem);
  MakeList(record_, "volumes").push_back(std::exchange(found, NodeFromJson({{"name", volume}})));
  Set(found, "emptyDir", in_memory ? Json{{"medium", "Memory"}} : Json::object());
}

void RecordedEdit::Finish() && {
  Set(Make(template_, {"metadata", "annotations"}), kRecordAnnotation,
      DumpJson(AsKubernetesReads(record_)));
}

Result<std::string> UndoEdit(Node& pod_template) {
  const Node& annotation = At(pod_template, {"metadata", "annotations", kRecordAnnotation});
  if (annotation.is_null()) return std::string();
  const Error damaged{
      .message = "is not as hotconf wrote it; start again from the manifest without the sidecar",
      .key = std::string(kRecordAnnotation)};
  const Result<Node> written = ParseDocument(annotation.text);
  if (!written.ok() || !written->is_map() || !At(pod_template, {"spec"}).is_map()) return damaged;
  Errors errors;
  const Reader record(*written, errors);
  Node& spec = Make(pod_template, {"spec"});
  for (const Reader& field : record["fields"].Members()) UndoField(field, spec);
  for (const Reader& list : record["added"].Members()) UndoInsertion(list, spec);
  for (const Reader& volume : record["volumes"].Items()) UndoEmptyDir(volume.node(), spec);
  std::string owner = record.Required("owner").Text();
  if (!errors.empty()) return damaged;
  Node& metadata = Make(pod_template, {"metadata"});
  Erase(Make(metadata, {"annotations"}), kRecordAnnotation);
  EraseIfEmpty(metadata, "annotations");
  return owner;
}

}  // namespace hotconf::inject
