#include "agent/roles/outputs/role/content_builder.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "agent/roles/outputs/role/expand.h"
#include "agent/roles/outputs/role/go_files.h"
#include "agent/roles/outputs/role/variables.h"
#include "base/core/hash.h"
#include "base/core/text.h"
#include "config/fault.h"

namespace hotconf::outputs {
namespace {

constexpr std::string_view kMarkKey = "hotconf.mark";

// Those who may read all that has gone into a file.
class Audience {
 public:
  void Narrow(const Value& value) { value.secret ? Close() : Narrow(value.readers()); }
  void Close() { Narrow(Readers{.everyone = false}); }
  const Readers& readers() const { return readers_; }

 private:
  void Narrow(const Readers& other) {
    if (other.everyone) return;
    if (readers_.everyone) readers_ = other;
    if (readers_.group != other.group) readers_.group.reset();
  }

  Readers readers_;
};

struct Planned {
  folder::File file;
  Hash hash;
  const Value* value = nullptr;  // What it is a copy of, or is named by.
  Bytes redacted;                // See Content.
  bool secret_name = false;

  std::string QuotedName() const { return secret_name ? "another file's name" : Quote(file.name); }
};
using PlannedFiles = std::vector<Planned>;

std::string_view NameOfPlanned(const Planned& planned) { return planned.file.name; }

Hash WrittenHash(const Value& value) {
  return value.spelling ? Hash::Of(*value.spelling) : value.hash;
}

// `plan` is sorted by name. A change of `watched` counts as one of the files, so that the program
// is told of it.
Content ContentOf(PlannedFiles plan, const std::vector<ValuePtr>& watched = {}) {
  Content content;
  Digest digest;
  Digest fingerprint;
  content.files.reserve(plan.size());
  for (Planned& planned : plan) {
    const folder::File& file = content.files.emplace_back(std::move(planned.file));
    const std::string& name = file.name;
    digest.Add(name).Add(planned.hash).Add(std::to_string(file.mode));
    // Files that were found have an owner too, and a group that means nothing in particular.
    if (file.group && !file.owner) digest.Add(std::to_string(*file.group));
    fingerprint.Add(name).Add(planned.hash);
    if (planned.redacted) content.redacted.emplace(name, planned.redacted);
  }
  for (const ValuePtr& value : watched) digest.Add(value->key).Add(WrittenHash(*value));
  content.digest = digest.Finish();
  content.fingerprint = fingerprint.Finish();
  return content;
}

class ContentBuilder {
 public:
  ContentBuilder(const Settings& settings, const Values& values, const Limits& limits,
                 Findings& findings)
      : settings_(settings),
        values_(values),
        limits_(limits),
        findings_(findings),
        picked_(values.Filtered([this](const ValuePtr& value) {
          return settings_.selection.Picks(*value) && !IsWatched(*value);
        })) {
    if (settings.watched.empty()) return;
    watched_ = values.Filtered([this](const ValuePtr& value) {
      return settings_.selection.Picks(*value) && IsWatched(*value);
    });
  }

  Content Build() && {
    WarnOfOverridden();
    if (settings_.variables) return AsVariables();
    if (!settings_.folder) return WithoutFiles();
    for (const RenderedFile& file : settings_.rendered) {
      std::ranges::move(Render(file, "0"), std::back_inserter(plan_));
    }
    CopyAll();
    SortPlan();
    for (const Planned& planned : plan_) RefuseClashes(planned);
    Content content = ContentOf(marked_.empty() ? std::exchange(plan_, {}) : plan_, watched_);
    if (!marked_.empty() && findings_.errors.empty()) {
      const std::string mark = Sha256(content.digest).substr(0, 16);
      for (const RenderedFile* file : std::exchange(marked_, {})) Remake(*file, mark);
      content = ContentOf(std::move(plan_), watched_);
      content.mark = mark;
    } else if (settings_.uses_mark() && findings_.errors.empty()) {
      findings_.errors.push_back(
          Error{"`verify` asks for {mark}, but no template writes {{hotconf.mark}} or {{mark}}"}.In(
              "output " + settings_.name));
    }
    for (const ValuePtr& value : watched_) used_.emplace_back(value->key, value);
    if (!settings_.watched.empty()) content.watched = ContentOf({}, watched_).digest;
    content.used = UsedValues(std::move(used_));
    content.unset = unset_;
    content.secret_names = std::move(secret_names_);
    content.derived = std::move(derived_);
    return content;
  }

 private:
  bool IsWatched(const Value& value) const {
    return !settings_.watched.empty() && (settings_.folder || settings_.variables) && value.entry &&
           settings_.watched.contains(value.entry->origin->source);
  }

  Content AsVariables() {
    Content content = Content::Of(VariablesOf(picked_, *settings_.variables, findings_.errors));
    for (const ValuePtr& value : picked_) used_.emplace_back(value->key, value);
    content.used = UsedValues(std::move(used_));
    return content;
  }

  Content WithoutFiles() {
    Digest digest;
    for (const ValuePtr& value : picked_) {
      digest.Add(value->key).Add(WrittenHash(*value));
      // Its program reads the source itself, and so can tell "1" from 1.
      const Entry* entry = value->entry.get();
      const std::string stamp =
          entry != nullptr && entry->bytes ? FormStamp(*entry->bytes, entry->form) : "";
      if (!stamp.empty()) digest.Add(stamp);
    }
    Content content{.digest = digest.Finish()};
    content.fingerprint = content.digest;
    for (const ValuePtr& value : values_) {
      if (settings_.selection.Sees(*value)) used_.emplace_back(value->key, value);
    }
    content.used = UsedValues(std::move(used_));
    return content;
  }

  // A key has one value, so the output loses it to a source that it does not take.
  void WarnOfOverridden() {
    const Selection& selection = settings_.selection;
    if (selection.sources.empty()) return;
    const auto wanted = [&](const EntryPtr& entry) { return selection.AllowsSource(*entry); };
    for (const ValuePtr& value : values_) {
      if (!std::ranges::any_of(value->overridden, wanted) || selection.Sees(*value) ||
          !selection.AllowsKey(value->key)) {
        continue;
      }
      findings_.warnings.push_back(FaultIn(
          *value, fmt::format("overrides an entry of output {}, which so goes without it; add this "
                              "source to the output, or keep the two apart with keyTemplate",
                              settings_.name)));
    }
  }

  void CopyAll() {
    if (settings_.rendered.empty()) {
      plan_.reserve(picked_.size());
      used_.reserve(picked_.size());
    }
    for (const Item& item : settings_.items) {
      if (const ValuePtr value = FindValue(picked_, item.key)) {
        Copy(value, item.path, item.mode);
      } else if (!item.optional) {
        Refuse(item.key, {}, "it is among the `items`, but there is no such entry");
      }
    }
    for (const ValuePtr& value : picked_) {
      const std::string& key = value->key;
      if (!settings_.rendered.empty() && !MatchesAnyGlob(settings_.copy, key)) continue;
      if (std::ranges::count(settings_.items, key, &Item::key) > 0) continue;
      Copy(value, settings_.PathOf(key), std::nullopt);
    }
  }

  void Copy(const ValuePtr& value, const std::string& path, std::optional<mode_t> mode) {
    Planned planned{{path, value->written()}, WrittenHash(*value), value.get()};
    if (const Result<void> name = folder::CheckName(path); !name.ok()) {
      return Refuse(value->key, planned, name.error().message);
    }
    for (const auto& [glob, why] : settings_.refusals) {
      if (MatchesGlob(glob, value->key)) return Refuse(value->key, planned, why);
    }
    Audience audience;
    Use(value->key, value, audience);
    if (settings_.expand_env) {
      Expansion expansion = ExpandEnvironment(*value);
      if (expansion.unset > 0) {
        if (!settings_.keep_unset) return Refuse(value->key, planned, expansion.first_unset);
        findings_.warnings.push_back(
            FaultIn(*value, expansion.first_unset + ", so it stays as it is"));
        unset_ += expansion.unset;
      }
      if (!expansion.filled_in.empty()) audience.Close();
      std::ranges::move(expansion.filled_in, std::back_inserter(derived_));
      planned.hash = Hash::Of(expansion.text);
      planned.file.bytes = MakeBytes(std::move(expansion.text));
    }
    planned.file.optional =
        value->entry && settings_.isolated.contains(value->entry->origin->source);
    SetPermissions(planned.file, mode, audience.readers());
    plan_.push_back(std::move(planned));
  }

  void Remake(const RenderedFile& file, const std::string& mark) {
    for (Planned& planned : Render(file, mark)) {
      auto at = std::ranges::lower_bound(plan_, planned.file.name, {}, NameOfPlanned);
      if (at == plan_.end() || at->file.name != planned.file.name) at = plan_.emplace(at);
      *at = std::move(planned);
    }
  }

  std::vector<Planned> Render(const RenderedFile& file, const std::string& mark) {
    if (std::holds_alternative<go_template::Template>(file.recipe)) return RenderGo(file, mark);
    Audience audience;
    std::string text;
    if (const auto* format = std::get_if<render::FileFormat>(&file.recipe)) {
      const Values values = format->nested ? Seen() : picked_;
      text = render::RenderAll(values, *format, limits_, findings_.errors);
      for (const ValuePtr& value : values) Use(value->key, value, audience);
    } else {
      text = Fill(file, mark, audience);
    }
    return {Rendered(file.name, std::move(text), file.mode, audience)};
  }

  std::vector<Planned> RenderGo(const RenderedFile& file, const std::string& mark) {
    if (!go_files_) go_files_.emplace(Seen(), limits_, findings_.errors);
    std::vector<GoFile> made = go_files_->Render(file, mark, findings_.errors);
    if (std::ranges::any_of(made, &GoFile::marked)) marked_.push_back(&file);
    if (const Node* subject = go_files_->Subject(file)) {
      const ValuePtr& value = go_files_->ValueFor(*subject);
      if (made.empty()) used_.emplace_back(value->key, value);
      if (go_files_->HasSecretNames(*subject)) secret_names_.push_back(file.name);
    }
    std::vector<Planned> all;
    for (GoFile& one : made) {
      Audience audience;
      for (const ValuePtr& value : one.used) Use(value->key, value, audience);
      Planned& planned =
          all.emplace_back(Rendered(one.name, std::move(one.text), file.mode, audience));
      planned.value = one.named_by.get();
      planned.secret_name = one.named_by && one.named_by->confidential();
      if (!planned.file.secret) continue;
      planned.redacted =
          one.withheld.empty() ? planned.file.bytes : MakeBytes(std::move(one.redacted));
      derived_.push_back(MakeBytes(std::move(one.withheld)));
    }
    return all;
  }

  Planned Rendered(const std::string& name, std::string text, std::optional<mode_t> mode,
                   const Audience& audience) {
    Planned planned{.hash = Hash::Of(text)};
    planned.file = {name, MakeBytes(std::move(text))};
    SetPermissions(planned.file, mode, audience.readers());
    return planned;
  }

  // What the output's tree is made of.
  Values Seen() const {
    return values_.Filtered(
        [this](const ValuePtr& value) { return settings_.selection.Sees(*value); });
  }

  std::string Fill(const RenderedFile& file, const std::string& mark, Audience& audience) {
    std::vector<ValuePtr> seen = Seen();
    seen.insert(std::ranges::lower_bound(seen, kMarkKey, {}, &Value::key),
                std::make_shared<const Value>(
                    Value{.key = std::string(kMarkKey), .bytes = MakeBytes(mark)}));
    auto filled = std::get<render::Template>(file.recipe).Fill(seen, limits_);
    if (!filled.ok()) {
      findings_.errors.push_back(filled.error().In(file.template_path.native()));
      return "";
    }
    for (const std::string& key : filled->keys) {
      if (key == kMarkKey) {
        marked_.push_back(&file);
      } else {
        Use(key, FindValue(seen, key), audience);
      }
    }
    for (const std::string& key : filled->witnesses) {
      if (key != kMarkKey) used_.emplace_back(key, FindValue(seen, key));
    }
    return std::move(filled->text);
  }

  void Use(const std::string& key, const ValuePtr& value, Audience& audience) {
    used_.emplace_back(key, value);
    if (value) audience.Narrow(*value);
  }

  // Unless the output says otherwise, a file is open to nobody who could not read what is in it.
  void SetPermissions(folder::File& file, std::optional<mode_t> stated, const Readers& readers) {
    file.secret = !readers.everyone;
    if (!stated && !readers.everyone) stated = settings_.secret_mode;
    if (!stated) stated = settings_.mode;
    if (stated) {
      file.mode = *stated;
      return;
    }
    file.inheritable = readers.everyone ? ACCESSPERMS : readers.group ? S_IRWXU | S_IRWXG : S_IRWXU;
    file.mode = 0644 & file.inheritable;
    if (!readers.everyone) file.group = readers.group;
  }

  // Of files with one name, the first stays and the others are refused.
  void SortPlan() {
    if (std::ranges::adjacent_find(plan_, std::greater_equal(), NameOfPlanned) == plan_.end())
      return;
    std::ranges::stable_sort(plan_, {}, NameOfPlanned);
    for (Planned& planned : std::exchange(plan_, {})) {
      if (plan_.empty() || plan_.back().file.name != planned.file.name) {
        plan_.push_back(std::move(planned));
      } else {
        Refuse(planned.file.name, planned, "another of its files has that name");
      }
    }
  }

  void RefuseClashes(const Planned& planned) {
    const std::string& name = planned.file.name;
    for (const std::string_view above : folder::FoldersOf(name)) {
      const auto file = std::ranges::lower_bound(plan_, above, {}, NameOfPlanned);
      if (file == plan_.end() || file->file.name != above) continue;
      if (planned.value != nullptr)
        return Refuse(name, planned, file->QuotedName() + " is a file too");
      return Refuse(file->file.name, *file, "it is a folder of " + planned.QuotedName() + " too");
    }
    for (const std::string& file : settings_.source_files) {
      if (folder::TopOf(file) != folder::TopOf(name)) continue;
      return Refuse(name, planned, Quote(file) + " is the file of a source");
    }
    for (const std::string& other : settings_.others_folders) {
      if (folder::TopOf(other) != folder::TopOf(name)) continue;
      return Refuse(name, planned, Quote(other) + " is the folder of another output");
    }
  }

  void Refuse(const std::string& name, const Planned& planned, const std::string& why) {
    std::string message = fmt::format("cannot be a file of output {}: {}", settings_.name, why);
    findings_.errors.push_back(planned.value != nullptr
                                   ? FaultIn(*planned.value, std::move(message))
                                   : Error{.message = std::move(message), .key = name});
  }

  const Settings& settings_;
  const Values& values_;
  const Limits& limits_;
  Findings& findings_;
  const Values picked_;
  Values watched_;
  PlannedFiles plan_;
  std::vector<const RenderedFile*> marked_;
  std::vector<UsedValues::Item> used_;
  size_t unset_ = 0;
  std::vector<Bytes> derived_;
  std::vector<std::string> secret_names_;
  std::optional<GoFiles> go_files_;  // Made for the first Go template.
};

}  // namespace

Content Content::Of(const folder::Files& files) {
  PlannedFiles plan;
  plan.reserve(files.size());
  for (const folder::File& file : files) plan.push_back({file, Hash::Of(*file.bytes)});
  std::ranges::sort(plan, {}, NameOfPlanned);
  return ContentOf(std::move(plan));
}

Content BuildContent(const Settings& settings, const Values& values, const Limits& limits,
                     Findings& findings) {
  Findings own;
  Content content = ContentBuilder(settings, values, limits, own).Build();
  std::ranges::move(own.errors, std::back_inserter(findings.errors));
  std::ranges::move(own.warnings, std::back_inserter(findings.warnings));
  return content;
}

}  // namespace hotconf::outputs
