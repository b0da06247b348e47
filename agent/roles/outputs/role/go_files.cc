#include "agent/roles/outputs/role/go_files.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "agent/roles/outputs/folder/file.h"
#include "base/core/replace.h"
#include "base/core/text.h"
#include "config/fault.h"

namespace hotconf::outputs {
namespace {

// A dot in `path` may be a step down, or part of a name.
const Node* AtPath(const Node& mapping, std::string_view path) {
  if (!mapping.is_map()) return nullptr;
  if (const Node* whole = mapping.Find(path)) return whole;
  for (size_t dot = path.find('.'); dot != std::string_view::npos; dot = path.find('.', dot + 1)) {
    const Node* member = mapping.Find(path.substr(0, dot));
    if (const Node* found = member != nullptr ? AtPath(*member, path.substr(dot + 1)) : nullptr) {
      return found;
    }
  }
  return nullptr;
}

int Closedness(const Value& value) {
  const Readers readers = value.readers();
  return value.secret ? 3 : readers.everyone ? 0 : readers.group ? 1 : 2;
}

void Withhold(const std::vector<go_template::Filled::Span>& spans, GoFile& file) {
  if (spans.empty()) return;
  const std::string_view text = file.text;
  size_t copied = 0;
  for (const auto& [offset, size] : spans) {
    file.redacted += text.substr(copied, offset - copied);
    file.withheld.append(text.substr(offset, size)).push_back('\n');
    bool line_begun = false;
    for (const char c : text.substr(offset, size)) {
      if (c == '\n') file.redacted += c;
      if (c != '\n' && !line_begun) file.redacted += kRedacted;
      line_begun = c != '\n';
    }
    copied = offset + size;
  }
  file.redacted += text.substr(copied);
}

}  // namespace

GoFiles::GoFiles(const std::vector<ValuePtr>& values, const Limits& limits, Errors& errors)
    : limits_(limits), tree_(Tree::Of(values, limits, faults_)) {
  errors.insert(errors.end(), faults_.begin(), faults_.end());
  if (faults_.empty()) Survey(tree_.root(), nullptr, nullptr);
}

const ValuePtr& GoFiles::Survey(const Node& node, const Node* parent, ValuePtr within) {
  if (!within) within = tree_.ValueAt(node);
  Place& place = places_[&node] = {parent, within};
  for (const Node& child : node.children) {
    const ValuePtr& below = Survey(child, &node, within);
    if (within) continue;
    if (!place.value || Closedness(*below) < Closedness(*place.value)) place.value = below;
  }
  return place.value;
}

const Node* GoFiles::Subject(const RenderedFile& file) const {
  return faults_.empty() && !file.each.empty() ? AtPath(tree_.root(), file.each) : nullptr;
}

bool GoFiles::HasSecretNames(const Node& mapping) const {
  for (const Node* node = &mapping; node != nullptr; node = places_.at(node).parent) {
    if (const ValuePtr value = tree_.ValueAt(*node)) return value->secret;
  }
  return false;
}

Result<std::vector<const Node*>> GoFiles::Members(const RenderedFile& file) const {
  if (file.each.empty()) return std::vector<const Node*>{nullptr};
  const Node* subject = Subject(file);
  if (subject == nullptr || !(subject->is_map() || subject->is_null())) {
    return Error{.message = std::string(subject == nullptr ? "is missing" : "is not a mapping") +
                            ", but `each` names it; for no files, write it as {}",
                 .source = file.template_path,
                 .key = file.each};
  }
  std::vector<const Node*> members;
  for (const Node& member : subject->children) members.push_back(&member);
  return members;
}

Result<std::string> GoFiles::NameFor(const RenderedFile& file, const Node& member) const {
  std::string name = ReplaceAll(file.name, kKeyPlaceholder, member.name);
  Result<void> usable = folder::CheckName(name);
  if (member.name.empty()) usable = Error{"it is empty"};
  if (member.name.find('/') != std::string::npos) usable = Error{"it has a slash"};
  if (usable.ok()) return name;
  const Value& value = *ValueFor(member);
  return FaultIn(value, (value.confidential() ? "a member's name" : Quote(member.name)) +
                            " cannot stand in " + Quote(file.name) + ": " + usable.error().message);
}

std::vector<ValuePtr> GoFiles::ValuesFor(const std::vector<const Node*>& reached) const {
  std::unordered_set<const Node*> passed_through;
  for (const Node* node : reached) passed_through.insert(places_.at(node).parent);
  std::vector<ValuePtr> values;
  for (const Node* node : reached) {
    if (passed_through.contains(node)) continue;
    const ValuePtr& value = ValueFor(*node);
    if (values.empty() || values.back() != value) values.push_back(value);
  }
  return values;
}

std::vector<GoFile> GoFiles::Render(const RenderedFile& file, std::string_view mark,
                                    Errors& errors) const {
  if (!faults_.empty()) return {};
  const auto fail = [&errors](Error error) {
    errors.push_back(std::move(error));
    return std::vector<GoFile>();
  };
  const Result<std::vector<const Node*>> members = Members(file);
  if (!members.ok()) return fail(members.error());
  go_template::Renderer renderer(
      tree_.root(), [this](const Node& node) { return ValueFor(node)->confidential(); }, limits_);
  std::vector<GoFile> files;
  for (const Node* member : *members) {
    Result<std::string> name = member != nullptr ? NameFor(file, *member) : file.name;
    if (!name.ok()) return fail(name.error());
    auto filled = renderer.Fill(std::get<go_template::Template>(file.recipe), mark, member);
    if (!filled.ok()) return fail(filled.error().In(file.template_path.native()));
    GoFile& made = files.emplace_back(GoFile{.name = *std::move(name),
                                             .named_by = member ? ValueFor(*member) : nullptr,
                                             .text = std::move(filled->text),
                                             .used = ValuesFor(filled->reached),
                                             .marked = filled->marked});
    Withhold(filled->confidential, made);
  }
  return files;
}

}  // namespace hotconf::outputs
