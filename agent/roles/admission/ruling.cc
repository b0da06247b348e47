#include "agent/roles/admission/ruling.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/kube/json_view.h"
#include "config/fault.h"
#include "watchers/kube/object_source.h"

namespace hotconf::guard {
namespace {

template <typename T>
void AddOnce(std::vector<T>& list, T item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(std::move(item));
}

bool IsOfAnother(const Error& error, const ObjectId& edited) {
  if (!error.origin) return !error.source.empty();
  return !IsFaultOfSchema(error) && error.origin->object != edited;
}

// The author may have no right to read another object, so its fault is named but not quoted.
std::string DescribeStanding(Error error, const ObjectId& edited) {
  if (IsOfAnother(error, edited)) error.message = "see `hotconf status`";
  return "still invalid: " + error.ToString();
}

}  // namespace

Result<Proposal> ReadProposal(std::string_view json, ObjectId id, bool deleted) {
  if (deleted && json.empty()) {
    return Proposal{.object = std::make_shared<const SourceObject>(SourceObject{std::move(id)}),
                    .deleted = true};
  }
  Result<SourceObject> object = kube::DecodeSourceObject(id.kind, json);
  kube::JsonParser parser;
  const Result<kube::JsonView> view = parser.Parse(json);
  if (!object.ok() || !view.ok() || view->Members().empty()) {
    return Error{"malformed AdmissionReview: it carries no ConfigMap"};
  }
  if (object->id.ns.empty()) object->id.ns = std::move(id.ns);
  if (object->id.name.empty()) object->id.name = std::move(id.name);
  Proposal proposal{.object = std::make_shared<const SourceObject>(*std::move(object)),
                    .deleted = deleted};
  for (const auto& [key, value] : (*view)["metadata"]["labels"].Members()) {
    proposal.labels.emplace(key, value.Text());
  }
  return proposal;
}

void AddPreview(const Preview& preview, const ObjectId& edited, Ruling& ruling) {
  // From a valid state, every new error is this edit's doing. From a broken or partly known one, an
  // error in another object was merely hidden, and denying it could leave no order of repairs.
  const bool sound = preview.complete && preview.was_valid;
  for (const Error& error : preview.introduced) {
    if (sound || !IsOfAnother(error, edited)) {
      AddOnce(ruling.errors, error);
    } else {
      AddOnce(ruling.warnings, DescribeStanding(error, edited));
    }
  }
  for (const Hold& hold : preview.holds) {
    AddOnce(
        ruling.warnings,
        hold.key + ": ignoring non-reloadable configuration change (restart required to update)");
  }
  for (const Error& warning : preview.warnings) AddOnce(ruling.warnings, warning.ToString());
  for (const Error& error : preview.remaining) {
    AddOnce(ruling.warnings, DescribeStanding(error, edited));
  }
  for (const Preview& other : preview.elsewhere) AddPreview(other, edited, ruling);
}

}  // namespace hotconf::guard
