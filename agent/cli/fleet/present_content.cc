#include "agent/cli/fleet/present_content.h"

#include <algorithm>
#include <map>
#include <utility>

#include "agent/cli/gather/gather.h"
#include "agent/engine/reload/versions_digest.h"

namespace hotconf::fleet {
namespace {

std::vector<LayerPtr> LayersOf(const SourceContent& content) {
  std::vector<LayerPtr> layers;
  for (const ParsedObject& parsed : content.parsed) layers.push_back(parsed.layer);
  return layers;
}

bool SameEntries(const ParsedObject& a, const ParsedObject& b) {
  const auto same = [](const EntryPtr& x, const EntryPtr& y) {
    return x->key == y->key && x->hash == y->hash;
  };
  return a.layer->findings.errors == b.layer->findings.errors &&
         std::ranges::equal(a.layer->entries, b.layer->entries, same);
}

std::string VersionsOf(const SourceContent& content) {
  ObjectVersions versions;
  for (const ParsedObject& parsed : content.parsed)
    versions[parsed.object->id] = parsed.object->version;
  return VersionsDigest(versions);
}

}  // namespace

Result<void> PresentContent::Read(AgentFile file, kube::BlockingConnection& cluster,
                                  ContentGoal& goal) {
  std::erase_if(file.engine.sources,
                [&goal](const SourceSpec& spec) { return spec.name() != goal.source; });
  if (file.engine.sources.empty())
    return Error{"the agent file has no source named " + goal.source};
  rules_ = file.RulesFor({});
  Errors errors;
  Loans loans;
  content_ = Gather(file, rules_, {}, loans, errors).front();
  if (!errors.empty()) return errors.front();

  const SourceSpec& spec = *content_.spec;
  // An object that cannot be read whole has the digest of what is left, which may be other
  // content's.
  const bool whole = std::ranges::all_of(content_.parsed, [](const ParsedObject& parsed) {
    return parsed.layer->findings.errors.empty();
  });
  if (whole)
    goal.digest = spec.rollout && spec.in_cluster() != nullptr ? content_.rollout_digest
                                                               : ContentDigest(LayersOf(content_));
  if (spec.in_cluster() == nullptr) {
    if (!goal.digest.empty()) return {};
    return Error{whole ? "has secrets and is no ConfigMap or Secret, so its agents show nothing by "
                         "which to know its content"
                       : "is invalid; see `hotconf check`"}
        .In(goal.source);
  }
  goal.versions.insert(VersionsOf(content_));
  watch_ = spec.location->Open({cluster.loop(), cluster.http(), cluster.client()}, file.limits,
                               [this, &goal] { NoteVersions(goal); });
  return {};
}

void PresentContent::NoteVersions(ContentGoal& goal) const {
  if (!watch_->state().loaded) return;
  SourceContent now = content_;
  now.objects = watch_->state().objects;
  Parse(rules_, now);
  if (std::ranges::equal(now.parsed, content_.parsed, SameEntries))
    goal.versions.insert(VersionsOf(now));
}

}  // namespace hotconf::fleet
