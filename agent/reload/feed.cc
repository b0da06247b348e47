#include "agent/reload/feed.h"

#include <algorithm>
#include <map>

namespace hotconf {
namespace {

bool HoldsBack(const Hold& hold, const ObjectId& object) {
  const auto from_object = [&object](const ValuePtr& value) {
    return value && value->entry && value->entry->origin->object == object;
  };
  return from_object(hold.wanted) || from_object(hold.running);
}

// `judged` is null for an object that has not been through the verdict.
std::string_view StateOf(const LayerPtr& judged, const LayerPtr& in_force,
                         const Snapshot& running) {
  if (!judged) return "waiting";
  if (judged != in_force) return "rejected";
  const bool held = std::ranges::any_of(
      running.holds, [&](const Hold& hold) { return HoldsBack(hold, judged->origin->object); });
  return held ? "held" : "inForce";
}

}  // namespace

Feed::Feed(const SourceSpec& spec, const Connections& connections, const Limits& limits,
           Logger logger, std::function<void(Event)> on_event)
    : supply_{std::make_shared<const SourceSpec>(spec)},
      logger_(logger),
      on_event_(std::move(on_event)),
      settle_(connections.loop),
      source_(OpenSource(spec, connections, limits, [this] { OnSourceChange(); })) {
  Take();
}

Supply Feed::Latest() const {
  Supply latest = supply_;
  latest.objects = Offered();
  return latest;
}

void Feed::Take() {
  settle_.Stop();
  supply_.objects = seen_ = Offered();
  ever_taken_ = ever_taken_ || supply_.objects;
}

void Feed::Pause(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  settle_.Stop();
  if (paused || spec().manual || supply_.objects == Offered()) return;
  Take();
  on_event_(Event::kTaken);
}

void Feed::Remember(const Supply& judged) {
  supply_.parsed = judged.parsed;
  supply_.parsed_by = judged.parsed_by;
  supply_.last_good = judged.last_good;
}

bool Feed::usable() const {
  return supply_.objects || (supply_.last_good && !LacksSecrets(*supply_.last_good));
}

std::optional<Error> Feed::Problem() const {
  std::optional<Error> problem = ProblemOf(spec(), source_->state());
  if (problem && !source_->state().fault && supply_.last_good) {
    problem->message = "does not exist; its last good content is kept";
  }
  return problem;
}

SourceStatus Feed::Status(const Snapshot& running, bool pinned) const {
  const SourceState& state = source_->state();
  const std::vector<LayerPtr> last_good = supply_.last_good.value_or(std::vector<LayerPtr>());
  SourceStatus status{.name = spec().name(),
                      .kind = spec().kind(),
                      .state = state.loaded ? "current" : "loading",
                      .problem = Problem(),
                      .digest = supply_.last_good && !pinned ? ContentDigest(last_good) : "",
                      .notes = state.notes};
  if (state.fault) {
    status.state = "stale";
  } else if (state.missing) {
    status.state = spec().optional ? "absent" : "missing";
  }
  if (status.problem || !state.loaded) {
    status.age = WallNow() - (state.fault && state.loaded ? state.current_at : missing_since_);
  }
  if (state.loaded && supply_.objects != Offered() && !settle_.active()) {
    status.notes.emplace_back("a change is waiting for SIGHUP or `hotconf reload`");
  }

  std::map<const SourceObject*, LayerPtr> layers;
  for (const ParsedObject& parsed : supply_.parsed) layers[parsed.object.get()] = parsed.layer;
  std::map<ObjectId, LayerPtr> good;
  for (const LayerPtr& layer : last_good) good[layer->origin->object] = layer;
  for (const ObjectPtr& object : state.objects) {
    const LayerPtr& in_force = good[object->id];
    status.objects.push_back({object->id, object->version,
                              pinned ? "pinned" : StateOf(layers[object.get()], in_force, running),
                              in_force && !pinned ? in_force->origin->version : ""});
  }
  return status;
}

std::optional<Objects> Feed::Offered() const {
  const SourceState& state = source_->state();
  if (!state.loaded || (state.missing && !spec().optional)) return std::nullopt;
  return state.objects;
}

void Feed::OnSourceChange() {
  LogNews();
  std::optional<Objects> offered = Offered();
  if (offered == seen_) return on_event_(Event::kStatus);
  if (!offered) missing_since_ = WallNow();
  seen_ = std::move(offered);

  const auto take = [this] {
    Take();
    on_event_(Event::kTaken);
  };
  if (!ever_taken_) return take();
  if (paused_) return on_event_(Event::kIgnored);
  if (spec().manual) return on_event_(Event::kStatus);
  if (spec().settle == Duration::zero()) return take();
  settle_.Start(spec().settle, take);
  on_event_(Event::kStatus);
}

void Feed::LogNews() {
  const std::vector<std::string>& notes = source_->state().notes;
  for (const std::string& note : notes) {
    if (std::ranges::count(logged_notes_, note) > 0) continue;
    logger_.Warn("about a source", {{"source", spec().name()}, {"note", note}});
  }
  logged_notes_ = notes;

  const std::optional<Error> problem = Problem();
  if (std::exchange(logged_problem_, problem) == problem) return;
  if (problem) {
    logger_.Warn("cannot read a source", {{"source", spec().name()}, {"error", problem->message}});
  } else {
    logger_.Info("a source can be read again", {{"source", spec().name()}});
  }
}

}  // namespace hotconf
