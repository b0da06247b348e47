#include "agent/engine/reload/preview.h"

#include <algorithm>
#include <utility>

#include "agent/engine/reload/node_views.h"

namespace hotconf {
namespace {

void ApplyProposal(const Proposal& proposal, const std::string& default_namespace,
                   SourceContent& content) {
  if (!IsWatched(content, proposal, default_namespace)) return;
  const ObjectId& id = proposal.object->id;
  Objects objects = content.objects.value_or(Objects());
  std::erase_if(objects, [&id](const ObjectPtr& object) { return object->id == id; });
  if (!proposal.deleted && content.spec->Selects(id, proposal.labels, default_namespace)) {
    objects.insert(std::ranges::upper_bound(objects, id, {}, &SourceObject::id), proposal.object);
  }
  const bool required = !content.spec->optional && !content.spec->in_cluster()->name.empty();
  content.objects = objects.empty() && required ? std::nullopt : std::optional(std::move(objects));
}

Verdict ParseAndJudge(const RulesPtr& rules, std::vector<SourceContent>& contents,
                      const Snapshot* running) {
  for (SourceContent& content : contents) Parse(rules, content);
  return Judge(rules, contents, running);
}

Errors AllFaults(const Verdict& verdict) {
  Errors faults = verdict.errors;
  faults.insert(faults.end(), verdict.isolated.begin(), verdict.isolated.end());
  return faults;
}

bool IsHeldAlready(const Hold& hold, const Verdict& before) {
  return before.ok() && std::ranges::any_of(before.snapshot->holds, [&hold](const Hold& other) {
           return other.key == hold.key && SameValue(other.wanted.get(), hold.wanted.get());
         });
}

Preview PreviewOnOneNode(const RulesPtr& rules, std::vector<SourceContent> contents,
                         const Snapshot* running, const Proposal& proposal,
                         const std::string& default_namespace) {
  if (running != nullptr && running->generation == 0) running = nullptr;
  Preview preview{.watched = std::ranges::any_of(contents, [&](const SourceContent& content) {
                    return IsWatched(content, proposal, default_namespace);
                  })};
  if (!preview.watched) return preview;

  // Judging gives every content a last good, so this comes first.
  preview.complete = std::ranges::all_of(contents, [&](const SourceContent& content) {
    return content.objects || content.last_good || IsWatched(content, proposal, default_namespace);
  });
  const Verdict before = ParseAndJudge(rules, contents, running);
  for (SourceContent& content : contents) ApplyProposal(proposal, default_namespace, content);
  const Verdict after =
      ParseAndJudge(rules, contents, running != nullptr ? running : before.snapshot.get());

  preview.was_valid = before.ok();
  const Errors faults_before = AllFaults(before);
  for (const Error& fault : AllFaults(after)) {
    (HasLike(faults_before, fault) ? preview.remaining : preview.introduced).push_back(fault);
  }
  for (const Error& warning : after.warnings) {
    if (!HasLike(before.warnings, warning)) preview.warnings.push_back(warning);
  }
  if (!after.ok()) return preview;
  for (const Hold& hold : after.snapshot->holds) {
    if (!IsHeldAlready(hold, before)) preview.holds.push_back(hold);
  }
  return preview;
}

// Keeps what several nodes have in common from being said for each.
class Repeats {
 public:
  void DropFrom(Preview& preview) {
    // An error counts for more where all was well before, so there it is said again.
    const bool sound = preview.complete && preview.was_valid;
    if (sound) Drop(preview.introduced, introduced_into_sound_);
    Errors introduced = preview.introduced;
    Drop(sound ? introduced : preview.introduced, introduced_);
    Drop(preview.remaining, remaining_);
    Drop(preview.warnings, warnings_);
  }

 private:
  static void Drop(Errors& errors, Errors& said) {
    std::erase_if(errors, [&said](const Error& error) { return HasLike(said, error); });
    said.insert(said.end(), errors.begin(), errors.end());
  }

  Errors introduced_into_sound_;
  Errors introduced_;
  Errors remaining_;
  Errors warnings_;
};

}  // namespace

bool IsWatched(const SourceContent& content, const Proposal& proposal,
               const std::string& default_namespace) {
  const ObjectId& id = proposal.object->id;
  return content.spec->Selects(id, proposal.labels, default_namespace) ||
         (content.objects &&
          std::ranges::find(*content.objects, id, &SourceObject::id) != content.objects->end());
}

Preview PreviewProposal(const RulesPtr& rules, std::vector<SourceContent> contents,
                        const Snapshot* running, const Proposal& proposal,
                        const std::string& default_namespace) {
  const std::vector<NodeView> views = PartialViews(contents);
  for (SourceContent& content : contents) Parse(rules, content);
  Preview preview = PreviewOnOneNode(rules, contents, running, proposal, default_namespace);
  Repeats repeats;
  repeats.DropFrom(preview);
  for (const NodeView& view : views) {
    Preview there =
        PreviewOnOneNode(rules, view.Of(contents), nullptr, proposal, default_namespace);
    repeats.DropFrom(there);
    for (Errors* errors : {&there.introduced, &there.remaining, &there.warnings}) {
      for (Error& error : *errors) error = view.Locate(error);
    }
    preview.elsewhere.push_back(std::move(there));
  }
  return preview;
}

}  // namespace hotconf
