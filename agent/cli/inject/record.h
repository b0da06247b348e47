// Edits a pod template, and keeps in an annotation what it takes to undo that. So each run starts
// from the template as its author wrote it. Pure.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/core/json_fwd.h"
#include "base/core/result.h"
#include "base/document/document.h"

namespace hotconf::inject {

inline constexpr std::string_view kRecordAnnotation = "hotconf/injected";

class RecordedEdit {
 public:
  // `owner` is what the objects that go with this edit are known by. The template must be of the
  // right types, and outlive this.
  RecordedEdit(Node& pod_template, const std::string& owner);

  // These work on members of the pod's `spec`.
  void SetField(std::string_view key, const Json& value);
  void Insert(std::string_view list, size_t index, const std::vector<Node>& items);
  void MakeEmptyDir(const std::string& volume, bool in_memory);
  void Finish() &&;

 private:
  Node& spec();

  Node& template_;
  Node record_;
};

// Takes a RecordedEdit back, but for what has been edited since. Gives its owner, or nothing if
// there was none.
Result<std::string> UndoEdit(Node& pod_template);

}  // namespace hotconf::inject
