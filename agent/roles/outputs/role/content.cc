#include "agent/roles/outputs/role/content.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <span>
#include <utility>

#include "agent/roles/outputs/role/content_builder.h"
#include "base/core/hash.h"
#include "base/core/replace.h"
#include "config/restart_gate.h"
#include "config/verdict.h"

namespace hotconf::outputs {
namespace {

// True of variables, and of a child that has neither `notify` nor a restart-only key.
bool RestartsForAnyChange(const Settings& settings, const Content& content) {
  return settings.variables ||
         (settings.restarts_child() && settings.notify.empty() && content.stamps.empty());
}

ContentPtr Finish(Content content, const Settings& settings, const Snapshot& draft) {
  for (const auto& [key, value] : settings.restart ? content.used : UsedValues()) {
    if (auto stamp = value ? RestartStamp(*draft.rules, *value) : std::nullopt) {
      content.stamps.emplace(key, *std::move(stamp));
      if (value->entry && settings.watched.contains(value->entry->origin->source)) {
        content.watches_restart_key = true;
      }
    }
  }
  if (RestartsForAnyChange(settings, content)) {
    content.stamps.emplace("*", content.fingerprint + content.watched);
    content.watches_restart_key = !content.watched.empty();
  }
  return std::make_shared<const Content>(std::move(content));
}

// Templates may not do without a key that has been added, nor with one that is all that is left of
// its mapping. Those then go ahead of the restart, and only changed values wait for it.
Content BuildRunning(const Settings& settings, const OutputView& view, const Limits& limits,
                     Findings& findings) {
  Findings own;
  Content content = BuildContent(settings, view.running, limits, own);
  if (!own.errors.empty() && !view.keys.empty()) {
    std::vector<ValuePtr> values = view.wanted;
    for (ValuePtr& value : values) {
      if (ValuePtr running = FindValue(view.running, value->key)) value = std::move(running);
    }
    own = {};
    content = BuildContent(settings, std::move(values), limits, own);
  }
  std::ranges::move(own.errors, std::back_inserter(findings.errors));
  std::ranges::move(own.warnings, std::back_inserter(findings.warnings));
  return content;
}

void Compile(const Settings& settings, const Snapshot& draft, const Limits& limits,
             Findings& findings, Contents& contents) {
  const OutputView view = ViewOf(draft, settings.name);
  Content running = BuildRunning(settings, view, limits, findings);
  Contents::Forms& forms = contents.by_output[settings.name];
  std::vector<Hold>& holds = contents.holds[settings.name];
  if (view.keys.empty()) {
    forms.wanted = Finish(std::move(running), settings, draft);
    return;
  }
  Findings later;
  Content wanted = BuildContent(settings, view.wanted, limits, later);
  const auto uses = [&](const std::string& key) {
    return running.used.contains(key) || wanted.used.contains(key);
  };
  for (const std::string& key : view.keys) {
    if (uses(key)) contents.users[key].push_back(settings.name);
  }
  std::ranges::copy_if(view.holds, std::back_inserter(holds),
                       [&](const Hold& hold) { return uses(hold.key); });
  forms.wanted = Finish(std::move(running), settings, draft);
  if (holds.empty() || !settings.restart) return;
  // It is about to be delivered, so its faults count now.
  std::ranges::move(later.errors, std::back_inserter(findings.errors));
  forms.held = std::exchange(forms.wanted, Finish(std::move(wanted), settings, draft));
}

}  // namespace

UsedValues::UsedValues(std::vector<Item> items) : items_(std::move(items)) {
  if (std::ranges::adjacent_find(items_, std::greater_equal(), &Item::first) == items_.end())
    return;
  std::ranges::stable_sort(items_, {}, &Item::first);
  const auto same_key = [](const Item& a, const Item& b) { return a.first == b.first; };
  items_.erase(std::unique(items_.begin(), items_.end(), same_key), items_.end());
  items_.shrink_to_fit();
}

std::vector<UsedValues::Item>::const_iterator UsedValues::find(std::string_view key) const {
  const auto found = std::ranges::lower_bound(items_, key, {}, &Item::first);
  return found != end() && found->first == key ? found : end();
}

std::vector<Change> UsedValues::ChangesSince(const UsedValues& before) const {
  // Only those between the two lists' common start and common end need be read.
  const auto same = [](const Item& a, const Item& b) { return a.second && a.second == b.second; };
  const auto [was, is] = std::mismatch(before.begin(), before.end(), begin(), end(), same);
  const auto [was_end, is_end] =
      std::mismatch(before.items_.rbegin(), std::make_reverse_iterator(was), items_.rbegin(),
                    std::make_reverse_iterator(is), same);
  const auto present = [](std::span<const Item> items) {
    std::vector<ValuePtr> values;
    for (const auto& [key, value] : items) {
      if (value) values.push_back(value);
    }
    return values;
  };
  return Changes(present({was, was_end.base()}), present({is, is_end.base()}));
}

ContentPtr WithKeyedMark(const ContentPtr& content, std::string_view key) {
  if (content->mark.empty() || std::ranges::none_of(content->files, &folder::File::secret))
    return content;
  Content keyed = *content;
  keyed.mark = HmacSha256(key, "mark of " + content->digest).substr(0, content->mark.size());
  for (folder::File& file : keyed.files) {
    if (file.bytes->find(content->mark) == std::string::npos) continue;
    file.bytes = MakeBytes(ReplaceAll(*file.bytes, content->mark, keyed.mark));
  }
  keyed.fingerprint = Content::Of(keyed.files).fingerprint;
  return std::make_shared<const Content>(std::move(keyed));
}

Compiler MakeCompiler(std::vector<SettingsPtr> outputs) {
  const bool has_template = std::ranges::any_of(outputs, [](const SettingsPtr& output) {
    return std::ranges::any_of(
        output->rendered, [](const RenderedFile& file) { return !file.template_path.empty(); });
  });
  auto compile = [all = std::move(outputs)](const Snapshot& draft, const Limits& limits,
                                            Findings& findings) {
    auto contents = std::make_shared<Contents>();
    for (const SettingsPtr& settings : all) {
      Compile(*settings, draft, limits, findings, *contents);
      contents->digests[settings->name] = contents->by_output.at(settings->name).wanted->digest;
    }
    return contents;
  };
  return {.name = "outputs", .compile = std::move(compile), .quick = !has_template};
}

}  // namespace hotconf::outputs
