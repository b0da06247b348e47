#include "agent/roles/outputs/role/redaction.h"

#include <algorithm>
#include <utility>

#include "agent/roles/outputs/role/content_builder.h"
#include "base/core/replace.h"
#include "config/verdict.h"

namespace hotconf::outputs {
namespace {

std::vector<ValuePtr> WithStandIns(std::vector<ValuePtr> values) {
  for (ValuePtr& value : values) {
    if (!value->confidential() || value->form.is_empty_mapping()) continue;
    std::vector<size_t> dots = value->form.dots();
    value = std::make_shared<const Value>(Value{.key = value->key,
                                                .bytes = MakeBytes(std::string(kRedacted)),
                                                .entry = value->entry,
                                                .form = Form(Form::Kind::kText, std::move(dots))});
  }
  return values;
}

// For each line of `text`, the one of `redacted` that stands for it, where that can be told.
std::vector<std::string> Aligned(std::string_view text, std::string_view redacted) {
  const std::vector<std::string_view> lines = SplitLines(redacted);
  if (lines.size() == SplitLines(text).size()) return {lines.begin(), lines.end()};
  std::vector<std::string> shown;
  std::vector<std::string_view> instead;
  size_t changed = 0;
  const auto settle = [&] {
    if (instead.size() != changed) instead.assign(changed, kRedactedLine);
    shown.insert(shown.end(), instead.begin(), instead.end());
    instead.clear();
    changed = 0;
  };
  for (const DiffLine& line : LineEdits(text, redacted)) {
    if (line.sign == '-') ++changed;
    if (line.sign == '+') instead.push_back(line.text);
    if (line.sign != ' ') continue;
    settle();
    shown.emplace_back(line.text);
  }
  settle();
  return shown;
}

}  // namespace

Redaction::Redaction(const Settings& settings, const Snapshot& snapshot, const Content& content,
                     const std::string& mark)
    : mark_(mark) {
  for (const auto& [name, text] : content.redacted) Keep(name, *text, content.mark);
  // Mustache and the formats only place values, so they are simply given others.
  const std::vector<ValuePtr> stand_ins = WithStandIns(AllValues(snapshot));
  for (const RenderedFile& file : settings.rendered) {
    const folder::File* real = folder::FindFile(content.files, file.name);
    if (real == nullptr || !real->secret || content.redacted.contains(file.name)) continue;
    const Settings alone{
        .selection = settings.selection, .folder = settings.folder, .rendered = {file}};
    Findings findings;
    const Content made = BuildContent(alone, stand_ins, snapshot.rules->limits, findings);
    if (findings.errors.empty()) Keep(file.name, *made.files.at(0).bytes, made.mark);
  }
}

void Redaction::Keep(const std::string& name, const std::string& text,
                     const std::string& its_mark) {
  texts_[name] = its_mark.empty() ? text : ReplaceAll(text, its_mark, mark_);
}

std::vector<std::string> Redaction::LinesOf(const folder::File& file) const {
  if (!file.secret) return Aligned(*file.bytes, *file.bytes);
  const auto known = texts_.find(file.name);
  return Aligned(*file.bytes, known != texts_.end() ? std::string_view(known->second) : "");
}

void RedactEdits(std::vector<DiffLine>& script, std::span<const std::string> shown,
                 bool hide_removed) {
  auto next = shown.begin();
  for (DiffLine& line : script) {
    if (line.sign != '-') {
      line.text = *next++;
    } else if (hide_removed) {
      line.text = kRedactedLine;
    }
  }
}

}  // namespace hotconf::outputs
