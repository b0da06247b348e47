#include "agent/engine/reload/feed_set.h"

#include <algorithm>

namespace hotconf {

FeedSet FeedSet::Successor(const std::vector<SourceSpec>& specs, bool share,
                           const Open& open) const {
  FeedSet next;
  for (const SourceSpec& spec : specs) {
    const auto running = std::ranges::find(feeds_, spec, &Feed::spec);
    if (share && running != feeds_.end()) {
      next.feeds_.push_back(*running);
      continue;
    }
    Feed& feed = *next.feeds_.emplace_back(open(spec));
    // A change of its timing must not let a source past a wave or a halt.
    for (const auto& earlier : feeds_) {
      const std::optional<std::vector<LayerPtr>>& layers = earlier->supply().last_good;
      if (!layers || earlier->spec().Identity() != spec.Identity()) continue;
      feed.Restore(*layers, earlier->pacer() != nullptr ? &earlier->pacer()->record() : nullptr);
    }
  }
  return next;
}

std::vector<Supply> FeedSet::Supplies() const {
  std::vector<Supply> supplies(feeds_.size());
  std::ranges::transform(feeds_, supplies.begin(), &Feed::supply);
  return supplies;
}

void FeedSet::Remember(const std::vector<Supply>& judged, std::optional<uint64_t> in_force_as) {
  for (size_t i = 0; i < feeds_.size(); ++i) feeds_[i]->Remember(judged[i], in_force_as);
}

void FeedSet::Blame(const LocalFailure& failure) {
  for (const auto& feed : feeds_) {
    const bool suspect =
        failure.sources.empty() || std::ranges::count(failure.sources, feed->spec().name()) > 0;
    if (feed->pacer() == nullptr || !suspect) continue;
    feed->pacer()->Blame(failure.last_good_generation, failure.generation, failure.reason);
  }
}

void FeedSet::Restore(const SavedState& state) {
  for (const auto& feed : feeds_) {
    const auto layers = state.last_good.find(feed->spec().Identity());
    if (layers == state.last_good.end()) continue;
    const auto record = state.rollouts.find(layers->first);
    feed->Restore(layers->second, record != state.rollouts.end() ? &record->second : nullptr);
  }
}

std::map<std::string, std::vector<LayerPtr>> FeedSet::LastGood() const {
  std::map<std::string, std::vector<LayerPtr>> last_good;
  for (const auto& feed : feeds_) {
    if (const auto& layers = feed->supply().last_good) last_good[feed->spec().Identity()] = *layers;
  }
  return last_good;
}

std::map<std::string, RolloutRecord> FeedSet::RolloutRecords() const {
  std::map<std::string, RolloutRecord> records;
  for (const auto& feed : feeds_) {
    if (feed->pacer() != nullptr) records[feed->spec().Identity()] = feed->pacer()->record();
  }
  return records;
}

Errors FeedSet::Obstacles() const {
  Errors obstacles;
  for (const auto& feed : feeds_) {
    if (feed->usable()) continue;
    obstacles.push_back(feed->Problem().value_or(
        Error{"has not loaded yet", ErrorCode::kUnavailable, feed->spec().Describe()}));
  }
  return obstacles;
}

Errors FeedSet::LocalObstacles() const {
  Errors obstacles;
  for (const auto& feed : feeds_) {
    if (feed->usable() || feed->spec().local() == nullptr) continue;
    const std::optional<Error> problem = feed->Problem();
    // Any other is about the Node that its `when` needs.
    if (problem && problem->source == feed->spec().Describe()) obstacles.push_back(*problem);
  }
  return obstacles;
}

Errors FeedSet::WavesSkippedBy(const FeedSet& next) const {
  Errors errors;
  for (const auto& fresh : next) {
    if (fresh->pacer() == nullptr || fresh->supply().last_good) continue;
    const auto holds_back = [&fresh](const std::shared_ptr<Feed>& running) {
      return running->pacer() != nullptr &&
             running->spec().Describe() == fresh->spec().Describe() && running->supply().deferred();
    };
    if (std::ranges::none_of(feeds_, holds_back)) continue;
    errors.push_back(
        Error{"has a change that is halted or waits for its wave, which its new options would take "
              "at once; reload after that change has come, or promote or revert it"}
            .In(fresh->spec().name()));
  }
  return errors;
}

Errors FeedSet::Unreadable() const {
  Errors problems;
  for (const auto& feed : feeds_) {
    if (const std::optional<Error> problem = feed->Problem()) problems.push_back(*problem);
  }
  return problems;
}

Errors FeedSet::Problems(bool patient) const {
  Errors problems;
  for (const auto& feed : feeds_) {
    if (const std::optional<Error> problem = feed->Problem()) {
      problems.push_back(*problem);
    } else if (feed->looking() && !patient) {
      problems.push_back(
          {"has not answered yet", ErrorCode::kUnavailable, feed->spec().Describe()});
    }
    if (feed->pacer() == nullptr) continue;
    const rollout::RolloutStatus rollout = feed->pacer()->Status();
    if (rollout.problem) problems.push_back(*rollout.problem);
    if (rollout.halt) problems.push_back(Error{rollout.note}.In(feed->spec().name()));
  }
  return problems;
}

std::vector<std::string> FeedSet::Awaited(bool patient) const {
  std::vector<std::string> names;
  for (const auto& feed : feeds_) {
    if (!feed->usable() || (patient && feed->looking())) names.push_back(feed->spec().name());
  }
  return names;
}

}  // namespace hotconf
