#include "agent/engine/reload/announcer.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>

#include "base/core/json.h"
#include "base/core/text.h"
#include "config/fault.h"
#include "config/own_keys.h"

namespace hotconf {
namespace {

const Layer* LayerAtFault(const Error& error, const std::vector<SourceContent>& contents) {
  for (const SourceContent& content : contents) {
    for (const ParsedObject& parsed : content.parsed) {
      if (IsFaultOf(error, *parsed.layer->origin)) return parsed.layer.get();
    }
  }
  return nullptr;
}

// A key that the schema does not know may be a secret one, misspelt.
std::string ShownEntry(const Schema& schema, const Layer* layer, std::string_view key) {
  constexpr size_t kMaxShown = 200;
  if (layer == nullptr) return "";
  const auto entry =
      std::ranges::find(layer->entries.rbegin(), layer->entries.rend(), key, &Entry::key);
  if (entry == layer->entries.rend()) return "";
  if ((*entry)->secret || !(*entry)->readers.everyone) return std::string(kRedacted);
  const KeyRule* rule = schema.Find(key);
  const bool scalar = rule != nullptr ? !IsDocument(rule->type) : IsOwnKey(key);
  const std::string& text = *(*entry)->bytes;
  return scalar && text.size() <= kMaxShown ? text : fmt::format("<{} bytes>", text.size());
}

LogField HeldField(std::string_view name, const Value* value, bool secret) {
  if (value == nullptr) return LogField::Raw(name, "null");
  if (secret) return {name, kRedacted};
  if (IsDocument(value->type)) return {name, fmt::format("<{} bytes>", value->text().size())};
  const bool bare =
      std::holds_alternative<bool>(value->parsed) || std::holds_alternative<int64_t>(value->parsed);
  return bare ? LogField::Raw(name, value->text()) : LogField(name, value->text());
}

// Documents and free text can be large, and may hold what nobody marked secret.
bool IsLogged(const ValuePtr& value) { return value && !IsDocument(value->type); }

// All of them if they are few, and otherwise the first few that have changed.
std::vector<ValuePtr> ValuesToLog(const Snapshot& snapshot, const std::vector<Change>& changes) {
  std::vector<ValuePtr> values;
  std::ranges::copy_if(snapshot.values, std::back_inserter(values), IsLogged);
  if (values.size() <= kMaxFindingsKept) return values;
  values.clear();
  for (const Change& change : changes) {
    if (IsLogged(change.after)) values.push_back(change.after);
  }
  return FirstFew(values);
}

Json TypedValues(const std::vector<ValuePtr>& values) {
  Json dump;
  for (const ValuePtr& value : values) {
    Json& shown = dump[value->key] = kRedacted;
    if (value->confidential()) continue;
    shown = value->text();
    if (const auto* flag = std::get_if<bool>(&value->parsed)) shown = *flag;
    if (const auto* whole = std::get_if<int64_t>(&value->parsed)) shown = *whole;
    if (const auto* number = std::get_if<double>(&value->parsed)) shown = *number;
    if (const auto* time = std::get_if<Duration>(&value->parsed)) shown = time->count();
  }
  return dump;
}

}  // namespace

void WarnOfHold(const Logger& logger, const Hold& hold) {
  logger.Warn("ignoring non-reloadable configuration change (restart required to update)",
              {{"outcome", "held"},
               {"config", hold.key},
               HeldField("existing", hold.running.get(), hold.confidential()),
               HeldField("new", hold.wanted.get(), hold.confidential())});
}

void Announcer::WriteEventsTo(kube::Client& client) {
  events_ = std::make_unique<kube::EventRecorder>(client, log_);
}

void Announcer::Passed(Trigger trigger, const VerdictOutput& result, const Journal::News& news) {
  const Verdict& verdict = result.verdict;
  if (news.reloaded) logger().Info("reloading configuration", {{"trigger", TriggerName(trigger)}});
  if (news.warnings) Warnings(verdict.warnings);
  if (news.set_aside) {
    Faults(verdict.isolated, result.contents);
    logger().Warn("invalid objects are set aside, and keep any last good content",
                  {{"errors", verdict.isolated.size()}});
  }
  if (news.holds) Holds(*verdict.snapshot);
}

void Announcer::Rejected(const VerdictOutput& result) {
  Faults(result.errors, result.contents);
  logger().Error("failed to load configmap",
                 {{"outcome", "rejected"}, {"errors", result.errors.size()}});
}

void Announcer::Refused(const Errors& errors) {
  logger().Error("reload rejected; nothing has changed",
                 {{"error", ToString(ForAnyone(FirstFew(errors)))}});
}

void Announcer::ChangeIgnored() {
  logger().Info("hot-refresh disabled, skipping scheduler configuration update");
}

void Announcer::Warnings(const Errors& warnings) {
  for (const Error& warning : ForAnyone(FirstFew(warnings))) {
    logger().Warn("questionable entry",
                  {{"key", warning.key}, {"source", warning.source}, {"warning", warning.message}});
  }
  if (warnings.size() > kMaxFindingsKept) {
    logger().Warn("more questionable entries", {{"count", warnings.size() - kMaxFindingsKept}});
  }
}

void Announcer::Holds(const Snapshot& snapshot) {
  std::vector<Hold> logged(std::min(snapshot.holds.size(), kMaxFindingsKept));
  if (logged.size() == snapshot.holds.size()) {
    logged = snapshot.holds;
  } else {
    std::ranges::partial_sort_copy(snapshot.holds, logged, std::greater(), &Hold::since,
                                   &Hold::since);
  }
  for (const Hold& hold : logged) WarnOfHold(logger(), hold);
  if (logged.size() < snapshot.holds.size()) {
    logger().Warn("more changes are held", {{"count", snapshot.holds.size() - logged.size()}});
  }

  std::map<ObjectId, std::pair<const Origin*, std::vector<std::string>>> by_object;
  for (const Hold& hold : snapshot.holds) {
    // A key that was removed is the doing of the object that had it.
    const ValuePtr& cause = hold.wanted && hold.wanted->entry ? hold.wanted : hold.running;
    if (!cause || !cause->entry) continue;
    auto& [origin, keys] = by_object[cause->entry->origin->object];
    origin = cause->entry->origin.get();
    keys.push_back(hold.key);
  }
  for (const auto& [id, held] : by_object) {
    RecordEvent(*held.first, "RestartRequired", "held for a restart: " + Join(held.second, ", "));
  }
}

void Announcer::InForce(const Snapshot& snapshot, const std::vector<Change>& changes, bool first) {
  if (!logger().Enabled(LogLevel::kInfo)) return;
  logger().Info("configuration in force",
                {{"generation", snapshot.generation},
                 {"digest", snapshot.digest},
                 {"keys", snapshot.values.size()},
                 {"changed", first ? snapshot.values.size() : changes.size()}});
  if (const Json typed = TypedValues(ValuesToLog(snapshot, changes)); !typed.empty()) {
    logger().Info("scheduler configuration, pretty print",
                  {LogField::Raw("configs", DumpJson(typed))});
  }
}

void Announcer::RecordEvent(const Origin& origin, std::string_view reason, std::string_view note) {
  if (!events_ || origin.uid.empty()) return;  // Only an API server's objects have one.
  const ObjectId& id = origin.object;
  events_->Warn(
      {id.kind == kSecretKind ? "Secret" : "ConfigMap", id.ns, id.name, origin.uid, origin.version},
      reason, note);
}

void Announcer::Faults(const Errors& errors, const std::vector<SourceContent>& contents) {
  std::map<const Layer*, Errors> by_layer;
  for (Error& error : ForAnyone(FirstFew(errors))) {
    const Layer* layer = LayerAtFault(error, contents);
    logger().Error("Unable to parse configmap entry",
                   {{"key", error.key},
                    {"value", ShownEntry(rules_->schema, layer, error.key)},
                    {"error", error.message},
                    {"source", error.source},
                    {"line", error.line}});
    error.source.clear();
    if (layer != nullptr) by_layer[layer].push_back(std::move(error));
  }
  for (const auto& [layer, faults] : by_layer) {
    RecordEvent(*layer->origin, "ConfigRejected", ToString(faults));
  }
}

}  // namespace hotconf
