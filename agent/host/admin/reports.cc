#include "agent/host/admin/reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/child/supervisor.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "config/fault.h"
#include "config/merge_patch.h"
#include "config/output_holds.h"
#include "config/tree.h"
#include "config/value_type.h"

namespace hotconf::admin {
namespace {

bool Hides(Audience audience, const ValuePtr& value) {
  return value && (audience == Audience::kAnyone ? value->confidential() : value->secret);
}

// If one side is hidden, the other may give it away.
bool Hides(Audience audience, const Hold& hold) {
  return Hides(audience, hold.running) || Hides(audience, hold.wanted);
}

Errors ShownTo(Audience audience, const Errors& errors) {
  return audience == Audience::kAnyone ? ForAnyone(errors) : errors;
}

Json Shown(const ValuePtr& value, bool secret) {
  if (!value) return nullptr;
  return secret ? kRedacted : value->shown();
}

Json OriginJson(const Origin& origin) {
  return {
      {"source", origin.source}, {"object", origin.object.ToString()}, {"version", origin.version}};
}

Json PlaceJson(const EntryPtr& entry) {
  if (!entry) return nullptr;
  Json place = OriginJson(*entry->origin);
  if (entry->line > 0) place["line"] = entry->line;
  if (entry->stored_key() != entry->key) place["storedKey"] = entry->stored_key();
  return place;
}

Json HoldJson(const Hold& hold, Audience audience) {
  return {{"key", hold.key},
          {"running", Shown(hold.running, Hides(audience, hold))},
          {"wanted", Shown(hold.wanted, Hides(audience, hold))},
          {"since", FormatTime(hold.since)}};
}

// With whom it waits for.
Json PendingJson(const Hold& hold, const Snapshot& snapshot,
                 const std::vector<OutputStatus>& outputs, Audience audience) {
  Json json = HoldJson(hold, audience);
  json["outputs"] = HoldersOf(snapshot, hold.key);
  json["restarting"] = IsBeingRestarted(hold.key, snapshot, outputs);
  return json;
}

Json PendingRestartJson(const Agent& agent, const Snapshot& snapshot, Audience audience) {
  const std::vector<OutputStatus> outputs = agent.roles().outputs();
  Json list = Json::array();
  for (const Hold& hold : agent.PendingRestart(snapshot))
    list.push_back(PendingJson(hold, snapshot, outputs, audience));
  return list;
}

std::string_view KindOfChange(const Change& change) {
  if (!change.before) return "added";
  return change.after ? "changed" : "removed";
}

Json AttemptJson(const Attempt& attempt, Audience audience) {
  Json json = {{"time", FormatTime(attempt.time)},
               {"trigger", attempt.trigger},
               {"outcome", OutcomeName(attempt.outcome)},
               {"generation", attempt.generation},
               {"digest", attempt.digest},
               {"objects", Json::array()},
               {"changes", Json::array()},
               {"held", attempt.held},
               {"errors", ToJson(ShownTo(audience, attempt.errors))}};
  if (!attempt.output.empty()) json["output"] = attempt.output;
  for (const Origin& origin : attempt.objects) json["objects"].push_back(OriginJson(origin));
  for (const Change& change : attempt.changes) {
    json["changes"].push_back({{"key", change.key}, {"change", KindOfChange(change)}});
  }
  return json;
}

// So that it can be told from `other`, which has the same canonical form.
std::string AsWritten(const Value& value, const Value& other) {
  const Form::Kind kind = value.form.kind();
  const bool quoted = value.type == other.type && kind != other.form.kind() &&
                      (kind == Form::Kind::kText || kind == Form::Kind::kString);
  return quoted ? DumpJson(*value.written()) : *value.written();
}

// A value of one line is shown before and after, and a longer one as a unified diff.
Json ChangeJson(const Change& change, bool hidden, uint64_t from, uint64_t to) {
  Json json = {{"key", change.key}, {"change", KindOfChange(change)}};
  const std::string_view before = change.before ? change.before->shown() : "";
  const std::string_view after = change.after ? change.after->shown() : "";
  const auto is_long = [](std::string_view text) { return text.find('\n') != std::string::npos; };
  if (!hidden && (!IsUtf8(before) || !IsUtf8(after))) {
    json["diff"] = fmt::format("Binary entry {} differs\n", Printable(change.key));
  } else if (!hidden && change.before && change.after && before == after && !is_long(before)) {
    json["before"] = AsWritten(*change.before, *change.after);
    json["after"] = AsWritten(*change.after, *change.before);
  } else if (!hidden && (is_long(before) || is_long(after))) {
    const auto name = [&change](uint64_t generation) {
      return fmt::format("{} (generation {})", Printable(change.key), generation);
    };
    json["diff"] = UnifiedDiff(before, after, name(from), name(to));
  } else {
    json["before"] = Shown(change.before, hidden);
    json["after"] = Shown(change.after, hidden);
  }
  return json;
}

// To an explanation: what `value` overrides, or has been merged from.
void AddOtherEntries(const Value& value, const Limits& limits, bool hidden, Audience audience,
                     Json& json) {
  for (const EntryPtr& entry : value.overridden) {
    const bool patched = std::ranges::count(value.patched, entry) > 0;
    Json& other = json[patched ? "patches" : "overrides"].emplace_back(PlaceJson(entry));
    const bool closed = audience == Audience::kAnyone && !entry->readers.everyone;
    other["value"] = hidden || entry->secret || closed ? kRedacted : *entry->bytes;
  }
  if (value.patched.empty() || hidden) return;
  Json& members = json["members"] = Json::array();
  for (const GivenMember& member : MembersOf(value, limits)) {
    members.push_back({{"path", member.pointer}, {"from", OriginJson(*member.entry->origin)}});
  }
}

Json RolloutJson(const rollout::RolloutStatus& rollout) {
  return {{"state", NameOf(rollout.state)},
          {"digest", rollout.digest},
          {"inForce", rollout.in_force},
          {"wave", rollout.wave ? Json(*rollout.wave) : Json()},
          {"due", rollout.due ? Json(FormatTime(*rollout.due)) : Json()},
          {"overdue", rollout.overdue},
          {"halt", rollout.halt ? halt::ToJson(*rollout.halt) : Json()}};
}

Json SourceJson(const SourceStatus& source) {
  Json json = {{"name", source.name},
               {"kind", source.kind.name},
               {"state", NameOf(source.state)},
               {"waiting", source.waiting},
               {"error", source.problem ? Json(source.problem->message) : Json()},
               {"ageSeconds", Seconds(source.age)},
               {"digest", source.digest.empty() ? Json() : Json(source.digest)},
               {"notes", source.notes},
               {"objects", Json::array()}};
  if (source.rollout) json["rollout"] = RolloutJson(*source.rollout);
  for (const ObjectStatus& object : source.objects) {
    json["objects"].push_back({{"namespace", object.id.ns},
                               {"name", object.id.name},
                               {"version", object.version},
                               {"state", NameOf(object.state)},
                               {"versionInForce", object.version_in_force}});
    for (const HiddenEntry& entry : object.hidden) {
      json["objects"].back()["hidden"].push_back(
          {{"key", entry.key}, {"by", entry.by.ToString()}, {"editedIn", entry.edited_in}});
    }
  }
  return json;
}

}  // namespace

Json ValuesJson(const Snapshot& snapshot, Audience audience) {
  Json values = Json::object();
  for (const ValuePtr& value : snapshot.values)
    values[value->key] = Shown(value, Hides(audience, value));
  return values;
}

Json HoldsJson(const std::vector<Hold>& holds, Audience audience) {
  Json list = Json::array();
  for (const Hold& hold : holds) list.push_back(HoldJson(hold, audience));
  return list;
}

Json ConfigReport(const Snapshot& snapshot, bool with_origins, Audience audience) {
  Json report = {{"generation", snapshot.generation},
                 {"digest", snapshot.digest},
                 {"values", ValuesJson(snapshot, audience)}};
  if (!with_origins) return report;
  Json& from = report["from"] = Json::object();
  for (const ValuePtr& value : snapshot.values) {
    if (!value->entry) continue;
    const Origin& origin = *value->entry->origin;
    from[value->key] = origin.object.ns.empty() ? origin.source : origin.object.ToString();
  }
  return report;
}

std::string TreeReport(const Snapshot& snapshot, Audience audience, Errors& errors) {
  const auto hides = [audience](const Value& value) {
    return audience == Audience::kAnyone ? value.confidential() : value.secret;
  };
  const Tree tree = Tree::Of(AllValues(snapshot), snapshot.rules->limits, errors, hides);
  errors = ShownTo(audience, FirstFew(errors));
  if (!errors.empty()) return "";
  return fmt::format(R"({{"generation":{},"digest":"{}","tree":{}}})", snapshot.generation,
                     snapshot.digest, ToJsonText(tree.root(), Typing::kStated));
}

Json HistoryReport(const History& history, Audience audience) {
  Json attempts = Json::array();
  for (const AttemptPtr& attempt : history.attempts())
    attempts.push_back(AttemptJson(*attempt, audience));
  return {{"attempts", std::move(attempts)}};
}

Result<Json> ExplainReport(const Snapshot& snapshot, std::string_view key,
                           const std::vector<OutputStatus>& outputs, Audience audience) {
  const ValuePtr value = FindValue(snapshot.values, key);
  const std::vector<Hold> holds = AllHolds(snapshot);
  const auto hold = std::ranges::find(holds, key, &Hold::key);
  const bool held = hold != holds.end();
  if (!value && !held) {
    std::vector<std::string_view> keys;
    for (const ValuePtr& other : snapshot.values) keys.emplace_back(other->key);
    const std::string hint = keys.empty() ? "" : "; the nearest is " + Quote(Nearest(key, keys));
    return Error{fmt::format("no key {} is in force{}", Quote(key), hint), ErrorCode::kNotFound};
  }
  const bool secret = Hides(audience, value) || (held && Hides(audience, *hold));
  const KeyRule* rule = snapshot.rules->schema.Find(key);
  Json json = {{"key", key},
               {"generation", snapshot.generation},
               {"value", Shown(value, Hides(audience, value))},
               {"type", TypeName((value          ? value
                                  : hold->wanted ? hold->wanted
                                                 : hold->running)
                                     ->type)},
               {"secret", secret},
               {"reloadable", rule == nullptr ? !held : rule->reloadable},
               {"from", value ? PlaceJson(value->entry) : Json()},
               {"overrides", Json::array()},
               {"default", nullptr},
               {"pendingRestart", nullptr}};
  if (rule != nullptr && rule->fallback) {
    json["default"] = secret ? std::string(kRedacted)
                             : *rule->Parse(rule->fallback, {}, rule->fallback_form)->canonical;
  }
  if (value) AddOtherEntries(*value, snapshot.rules->limits, secret, audience, json);
  if (held) {
    json["pendingRestart"] = PendingJson(*hold, snapshot, outputs, audience);
    json["pendingRestart"]["from"] = hold->wanted ? PlaceJson(hold->wanted->entry) : Json();
  }
  return json;
}

Json NotDelivered(const std::vector<OutputStatus>& outputs, const std::vector<std::string>* among) {
  Json list = Json::array();
  for (const OutputStatus& output : outputs) {
    if (output.has_newest || output.errors.empty()) continue;
    if (among != nullptr && std::ranges::count(*among, output.name) == 0) continue;
    list.push_back({{"output", output.name},
                    {"state", NameOf(output.state)},
                    {"error", Join(output.errors, "; ")}});
  }
  return list;
}

Result<Json> DiffReport(const History& history, const Snapshot& current, uint64_t from, uint64_t to,
                        Audience audience) {
  const Result<std::vector<ValuePtr>> before = history.ValuesAt(from, current);
  if (!before.ok()) return before.error();
  const Result<std::vector<ValuePtr>> after = history.ValuesAt(to, current);
  if (!after.ok()) return after.error();
  Json changes = Json::array();
  for (const Change& change : Changes(*before, *after)) {
    // A file that has been closed since hides what it used to hold as well.
    const ValuePtr now = FindValue(current.values, change.key);
    const bool closed = audience == Audience::kAnyone && now && !now->readers().everyone;
    const bool hidden = closed || Hides(audience, change.before) || Hides(audience, change.after);
    changes.push_back(ChangeJson(change, hidden, from, to));
  }
  return Json{{"from", from}, {"to", to}, {"changes", std::move(changes)}};
}

Json StatusReport(const Agent& agent, Audience audience) {
  const EngineStatus engine = agent.engine().Status(StatusDetail::kFull);
  const SnapshotPtr snapshot = agent.engine().store().Current();
  const AgentHealth health = agent.health();
  Json status = {{"generation", snapshot->generation},
                 {"digest", snapshot->digest},
                 {"ready", health.ready()},
                 {"waitingFor", health.waiting_for},
                 {"degraded", health.degraded()},
                 {"problems", ToJson(ShownTo(audience, health.problems))},
                 {"lastError", nullptr},
                 {"warnings", ToJson(ShownTo(audience, engine.warnings))},
                 {"notes", engine.notes},
                 {"pendingRestart", PendingRestartJson(agent, *snapshot, audience)},
                 {"pin", nullptr},
                 {"savedGeneration", nullptr},
                 {"sources", Json::array()},
                 {"outputs", Json::array()}};
  if (const std::optional<Rejection>& rejection = engine.last_rejection) {
    const Errors errors = ShownTo(audience, rejection->errors);
    status["lastError"] = {{"time", FormatTime(rejection->time)},
                           {"message", ToString(errors)},
                           {"errors", ToJson(errors)}};
  }
  if (const auto& pin = engine.pin) {
    status["pin"] = {{"generation", pin->generation},
                     {"since", FormatTime(pin->since)},
                     {"overtaken", pin->overtaken}};
  }
  if (engine.saved_generation) status["savedGeneration"] = *engine.saved_generation;
  for (const SourceStatus& source : engine.sources) {
    status["sources"].push_back(SourceJson(source));
  }
  if (const child::Supervisor* program = agent.child()) {
    status["program"] = {{"pid", program->process() ? Json(program->process()->pid()) : Json()},
                         {"starts", program->life().starts}};
  }
  agent.roles().Describe(status);
  return status;
}

Json OutcomeReport(const Agent& agent, const ReloadOutcome& outcome) {
  return {{"ok", outcome.errors.empty()},
          {"generation", outcome.snapshot->generation},
          {"digest", outcome.snapshot->digest},
          {"errors", ToJson(outcome.errors)},
          {"warnings", ToJson(outcome.warnings)},
          {"pendingRestart", PendingRestartJson(agent, *outcome.snapshot, Audience::kOwner)}};
}

}  // namespace hotconf::admin
