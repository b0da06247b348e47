#include "agent/engine/reload/source_set.h"

#include <algorithm>

namespace hotconf {

SourceSet SourceSet::Successor(const std::vector<SourceSpec>& specs, bool share,
                               const Open& open) const {
  SourceSet next;
  for (const SourceSpec& spec : specs) {
    const auto running = std::ranges::find(sources_, spec, &WatchedSource::spec);
    if (share && running != sources_.end()) {
      next.sources_.push_back(*running);
      continue;
    }
    WatchedSource& source = *next.sources_.emplace_back(open(spec));
    // A change of its timing must not let a source past a wave or a halt.
    for (const auto& earlier : sources_) {
      const auto& layers = earlier->content().last_good;
      if (!layers) continue;
      const std::string identity = earlier->spec().Identity();
      const bool same_address = earlier->address().SameAs(source.address());
      const bool moved = identity == spec.Identity() && !same_address;
      if (moved || std::ranges::count(specs, identity, &SourceSpec::Identity) == 0) {
        source.Inherit(*layers);
      }
      if (!same_address) continue;
      if (identity == spec.Identity()) {
        const Rollout* rollout = earlier->rollout();
        const SavedRollout saved = rollout != nullptr ? rollout->saved() : SavedRollout();
        source.Restore(*layers, rollout != nullptr ? &saved : nullptr);
      } else if (source.rollout() != nullptr && earlier->spec().Describe() == spec.Describe() &&
                 !earlier->content().deferred()) {
        source.rollout()->Vouch();
      }
    }
  }
  return next;
}

std::vector<SourceContent> SourceSet::Contents() const {
  std::vector<SourceContent> contents(sources_.size());
  std::ranges::transform(sources_, contents.begin(), &WatchedSource::content);
  return contents;
}

void SourceSet::Remember(const std::vector<SourceContent>& judged, const Conclusion& conclusion) {
  for (size_t i = 0; i < sources_.size(); ++i) sources_[i]->Remember(judged[i], conclusion);
}

void SourceSet::WakeRollouts() {
  for (const auto& source : sources_) {
    if (source->rollout() != nullptr) source->rollout()->Wake();
  }
}

void SourceSet::Restore(const SavedState& state, const std::set<std::string>& moved) {
  auto unclaimed = state.last_good;
  for (const auto& source : sources_) unclaimed.erase(source->spec().Identity());
  for (const auto& source : sources_) {
    for (const auto& [identity, orphans] : unclaimed) source->Inherit(orphans);
    const auto layers = state.last_good.find(source->spec().Identity());
    if (layers == state.last_good.end()) continue;
    if (moved.contains(layers->first)) {
      source->Inherit(layers->second);
      continue;
    }
    const auto record = state.rollouts.find(layers->first);
    source->Restore(layers->second, record != state.rollouts.end() ? &record->second : nullptr);
  }
}

std::map<std::string, SharedList<LayerPtr>> SourceSet::LastGood() const {
  std::map<std::string, SharedList<LayerPtr>> last_good;
  for (const auto& source : sources_) {
    if (const auto& layers = source->content().last_good)
      last_good[source->spec().Identity()] = *layers;
  }
  return last_good;
}

std::map<std::string, SavedRollout> SourceSet::Rollouts() const {
  std::map<std::string, SavedRollout> records;
  for (const auto& source : sources_) {
    if (source->rollout() != nullptr)
      records[source->spec().Identity()] = source->rollout()->saved();
  }
  return records;
}

bool SourceSet::Offers(const std::string& version) const {
  const auto has_it = [&version](const SourceContent& content) {
    return content.objects && std::ranges::any_of(*content.objects, [&](const ObjectPtr& object) {
             return object->issued && object->version == version;
           });
  };
  return std::ranges::any_of(sources_, [&](const auto& source) {
    return has_it(source->content()) || has_it(source->Latest());
  });
}

Errors SourceSet::Obstacles() const {
  Errors obstacles;
  for (const auto& source : sources_) {
    if (source->usable()) continue;
    const std::string note = source->rollout() != nullptr ? source->rollout()->Status().note : "";
    obstacles.push_back(source->Problem().value_or(
        Error{note.empty() ? "has not loaded yet" : "has no content that it may take: " + note,
              ErrorCode::kUnavailable, source->spec().Describe()}));
  }
  return obstacles;
}

bool SourceSet::HeldBack() const {
  const auto lacks_saved = [](const std::shared_ptr<WatchedSource>& source) {
    return source->content().objects && !source->looking() && source->rollout() != nullptr &&
           source->rollout()->lacks_saved();
  };
  return std::ranges::any_of(sources_, lacks_saved) &&
         std::ranges::all_of(
             sources_, [&](const auto& source) { return source->usable() || lacks_saved(source); });
}

Errors SourceSet::LocalObstacles() const {
  Errors obstacles;
  for (const auto& source : sources_) {
    if (source->usable() || source->spec().local() == nullptr) continue;
    if (const std::optional<Error> problem = source->OwnProblem()) obstacles.push_back(*problem);
  }
  return obstacles;
}

Errors SourceSet::WavesSkippedBy(const SourceSet& next) const {
  Errors errors;
  for (const auto& fresh : next) {
    const bool paced = fresh->rollout() != nullptr;
    if (paced && fresh->content().last_good) continue;
    const auto holds_back = [&](const std::shared_ptr<WatchedSource>& running) {
      return running->rollout() != nullptr &&
             running->spec().Describe() == fresh->spec().Describe() &&
             running->content().deferred() && (paced || running->rollout()->Status().halt);
    };
    if (std::ranges::none_of(sources_, holds_back)) continue;
    errors.push_back(
        Error{"has a change that is halted or waits for its wave, which its new options would take "
              "at once; reload after that change has come, or promote or revert it"}
            .In(fresh->spec().name()));
  }
  return errors;
}

Errors SourceSet::Unreadable() const {
  Errors problems;
  for (const auto& source : sources_) {
    if (const std::optional<Error> problem = source->Problem()) problems.push_back(*problem);
  }
  return problems;
}

Errors SourceSet::Problems(bool within_start_timeout) const {
  Errors problems;
  for (const auto& source : sources_) {
    if (const std::optional<Error> problem = source->Problem()) {
      problems.push_back(*problem);
    } else if (source->looking() && !within_start_timeout) {
      problems.push_back(
          {"has not answered yet", ErrorCode::kUnavailable, source->spec().Describe()});
    }
    if (source->rollout() == nullptr) continue;
    for (const Error& problem : source->rollout()->Status().problems) {
      if (std::ranges::count(problems, problem) == 0) problems.push_back(problem);
    }
  }
  return problems;
}

std::vector<std::string> SourceSet::Awaited(bool within_start_timeout) const {
  std::vector<std::string> names;
  for (const auto& source : sources_) {
    if (!source->usable() || (within_start_timeout && source->looking()))
      names.push_back(source->spec().name());
  }
  return names;
}

}  // namespace hotconf
