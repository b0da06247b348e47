#include "agent/cli/commands/show.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/cli/commands/wait_delivery.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf {
namespace {

using Rows = std::vector<std::vector<std::string>>;

// A value in one short line.
std::string Brief(const Json& value) {
  constexpr size_t kMaxShown = 200;
  if (value.is_null()) return "(none)";
  const std::string text = value.is_string() ? value.get<std::string>() : DumpJson(value);
  const std::string_view trimmed = Trim(text);
  if (text.size() <= kMaxShown && trimmed.find('\n') == std::string_view::npos) {
    return trimmed.empty() ? DumpJson(text) : Printable(trimmed);
  }
  return fmt::format("({}, {})", Counted(std::ranges::count(trimmed, '\n') + 1, "line"),
                     Counted(text.size(), "byte"));
}

std::string Listed(const std::vector<std::string>& items) {
  constexpr size_t kMaxListed = 5;
  if (items.size() <= kMaxListed) return Join(items, ", ");
  return fmt::format("{} and {} more", Join(std::span(items).first(kMaxListed), ", "),
                     items.size() - kMaxListed);
}

std::string Place(const Json& place) {
  if (place.is_null()) return "the schema's default";
  std::string text = JsonText(place, {"object"});
  if (place.contains("line")) text += ":" + Brief(place["line"]);
  if (place.contains("storedKey")) text += ", as " + JsonText(place, {"storedKey"});
  if (!JsonText(place, {"version"}).empty()) text += ", version " + JsonText(place, {"version"});
  return text;
}

void PrintSection(std::string_view title, const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  fmt::print("\n{}:\n", title);
  for (const std::string& line : lines) fmt::print("  {}\n", Printable(line));
}

std::vector<std::string> ErrorLines(const Json& list) {
  std::vector<std::string> lines;
  for (const Error& error : ErrorsIn(list)) lines.push_back(error.ToString());
  return lines;
}

void PrintHolds(const Json& holds) {
  std::vector<std::string> lines;
  for (const Json& hold : holds) {
    lines.push_back(fmt::format("{}: running {}, wanted {}", JsonText(hold, {"key"}),
                                Brief(hold["running"]), Brief(hold["wanted"])));
    if (const Json& outputs = JsonAt(hold, {"outputs"}); !outputs.empty()) {
      lines.back() +=
          (hold["restarting"] == true ? "; restarting " : "; held for ") + Listed(outputs);
    }
  }
  PrintSection("Held for a restart", lines);
}

std::string SourceDetail(const Json& source) {
  std::vector<std::string> details;
  if (const double age = source.value("ageSeconds", 0.0); age > 0) {
    details.push_back("for " + FormatDuration(std::chrono::seconds(static_cast<int64_t>(age))));
  }
  if (const Json& rollout = JsonAt(source, {"rollout"});
      rollout.is_object() && rollout["state"] != "current") {
    const bool overdue = JsonAt(rollout, {"overdue"}) == true;
    details.push_back("rollout " + (overdue ? "overdue" : JsonText(rollout, {"state"})));
  }
  const Json& objects = source["objects"];
  if (objects.size() > 1) details.push_back(Counted(objects.size(), "object"));
  for (const Json& object : objects) {
    const std::string version = JsonText(object, {"version"});
    const std::string state = JsonText(object, {"state"});
    if (objects.size() == 1 && !version.empty()) details.push_back("version " + version);
    if (state == "inForce" || (state == "pinned" && objects.size() > 1)) continue;
    details.push_back(objects.size() == 1 ? state : JsonText(object, {"name"}) + " " + state);
  }
  return Listed(details);
}

void PrintTableAfterGap(const Rows& rows) {
  if (rows.size() < 2) return;
  fmt::print("\n");
  PrintTable(rows);
}

std::string AttemptDetail(const Json& attempt) {
  std::vector<std::string> keys;
  for (const Json& change : attempt["changes"]) {
    const std::string kind = JsonText(change, {"change"});
    keys.push_back(JsonText(change, {"key"}) + (kind == "changed" ? "" : " (" + kind + ")"));
  }
  std::vector<std::string> parts;
  if (!keys.empty()) parts.push_back(Listed(keys));
  if (!attempt["held"].empty() && attempt["outcome"] != "rejected") {
    parts.push_back("held: " + Listed(attempt["held"]));
  }
  if (!attempt["errors"].empty()) parts.push_back(Listed(ErrorLines(attempt["errors"])));
  return Join(parts, "; ");
}

}  // namespace

Errors ErrorsIn(const Json& list) {
  Errors errors;
  for (const Json& error : list) errors.push_back(ErrorFromJson(error));
  return errors;
}

Errors NotDeliveredIn(const Json& report) {
  Errors remarks;
  for (const Json& item : JsonAt(report, {"notDelivered"})) {
    remarks.push_back({fmt::format("output {} does not have the newest content ({}): {}",
                                   JsonText(item, {"output"}), JsonText(item, {"state"}),
                                   JsonText(item, {"error"}))});
  }
  return remarks;
}

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

ExitCode ShowVerdict(const Json& report, const Arguments& arguments, std::string_view summary) {
  const bool ok = report.at("ok");
  if (arguments.json()) {
    PrintJson(report);
  } else {
    PrintWarnings(ErrorsIn(report["warnings"]));
    if (!ok) return Fail(ErrorsIn(report["errors"]));
    fmt::print("{}\n", summary);
    PrintHolds(report["pendingRestart"]);
  }
  if (!ok) return ExitCode::kFailed;
  return TowardsRestart(report["pendingRestart"]).end.value_or(ExitCode::kOk);
}

void ShowStatus(const Json& status) {
  const std::string state =
      status.at("ready") ? "ready" : "not ready: waiting for " + Listed(status["waitingFor"]);
  Rows summary = {{"State:", state + (status.at("degraded") ? ", degraded" : "")},
                  {"Generation:", Brief(status["generation"])},
                  {"Digest:", JsonText(status, {"digest"})}};
  if (const Json& pin = status["pin"]; !pin.is_null()) {
    summary.push_back({"Pinned:", fmt::format("to generation {} since {}; `hotconf resume` ends it",
                                              Brief(pin["generation"]), Brief(pin["since"]))});
  }
  if (const Json& program = JsonAt(status, {"program"}); !program.is_null()) {
    const Json& pid = program["pid"];
    summary.push_back(
        {"Program:",
         fmt::format("{}, after {}", pid.is_null() ? "not running" : "process " + Brief(pid),
                     Counted(program["starts"], "start"))});
  }
  PrintTable(summary);
  if (const Json& rejection = status["lastError"]; !rejection.is_null()) {
    PrintSection("Rejected at " + JsonText(rejection, {"time"}), ErrorLines(rejection["errors"]));
  }
  PrintSection("Problems", ErrorLines(status["problems"]));
  PrintHolds(status["pendingRestart"]);
  PrintSection("Warnings", ErrorLines(status["warnings"]));

  std::vector<std::string> notes = status["notes"];
  for (const auto& role : status.items()) {
    for (const Json& note : JsonAt(role.value(), {"notes"})) {
      notes.push_back(role.key() + ": " + note.get<std::string>());
    }
  }
  Rows sources = {{"SOURCE", "STATE", "DETAIL"}};
  for (const Json& source : status["sources"]) {
    const std::string name = JsonText(source, {"name"});
    sources.push_back({name, JsonText(source, {"state"}), SourceDetail(source)});
    for (const Json& note : source["notes"]) notes.push_back(name + ": " + note.get<std::string>());
  }
  for (const Json& output : status["outputs"]) {
    if (output["state"] != "delivered" || !output["evidence"].empty()) continue;
    notes.push_back(
        fmt::format("output {}: nothing shows that its program has these files; a `check`, a `url` "
                    "or `exec` target, or `verify` would",
                    JsonText(output, {"name"})));
  }
  PrintSection("Notes", notes);
  PrintTableAfterGap(sources);

  Rows outputs = {{"OUTPUT", "STATE", "WRITTEN", "ACKNOWLEDGED", "EVIDENCE", "LAST ERROR"}};
  for (const Json& output : status["outputs"]) {
    outputs.push_back({JsonText(output, {"name"}), JsonText(output, {"state"}),
                       Brief(output["written"]), Brief(output["acknowledged"]),
                       output["evidence"].empty() ? "none" : Listed(output["evidence"]),
                       JsonText(output, {"lastError"})});
  }
  PrintTableAfterGap(outputs);
}

void ShowConfig(const Json& config) {
  PrintWarnings(NotDeliveredIn(config));
  Rows rows;
  for (const auto& value : config["values"].items()) {
    rows.push_back({value.key(), Brief(value.value())});
  }
  PrintTable(rows);
}

void ShowExplanation(const Json& explanation) {
  Rows rows = {{"Key:", JsonText(explanation, {"key"})},
               {"Value:", Brief(explanation["value"])},
               {"Type:", JsonText(explanation, {"type"}) +
                             (explanation.at("reloadable") ? "" : ", restart-only")}};
  if (!explanation["value"].is_null()) rows.push_back({"From:", Place(explanation["from"])});
  for (const Json& patched : JsonAt(explanation, {"patches"})) {
    rows.push_back({"Patches:", Brief(patched["value"]) + " from " + Place(patched)});
  }
  for (const Json& member : JsonAt(explanation, {"members"})) {
    rows.push_back({"Member:", Brief(member["path"]) + " from " + Place(member["from"])});
  }
  for (const Json& overridden : explanation["overrides"]) {
    rows.push_back({"Overrides:", Brief(overridden["value"]) + " from " + Place(overridden)});
  }
  if (!explanation["default"].is_null()) {
    rows.push_back({"Default:", Brief(explanation["default"])});
  }
  if (const Json& hold = explanation["pendingRestart"]; !hold.is_null()) {
    const std::string from = hold["wanted"].is_null() ? "" : " from " + Place(hold["from"]);
    rows.push_back({"After a restart:", fmt::format("{}{}, held since {}", Brief(hold["wanted"]),
                                                    from, Brief(hold["since"]))});
  }
  for (const Error& remark : NotDeliveredIn(explanation))
    rows.push_back({"Not delivered:", remark.ToString()});
  PrintTable(rows);
}

void ShowHistory(const Json& history) {
  Rows rows = {{"TIME", "GENERATION", "OUTCOME", "TRIGGER", "DETAIL"}};
  for (const Json& attempt : history["attempts"]) {
    rows.push_back({Brief(attempt["time"]),
                    attempt["outcome"] == "applied" || attempt.contains("output")
                        ? Brief(attempt["generation"])
                        : "-",
                    Brief(attempt["outcome"]), Brief(attempt["trigger"]), AttemptDetail(attempt)});
  }
  PrintTable(rows);
}

void ShowDiff(const Json& diff) {
  for (const Json& change : diff["changes"]) {
    if (!change.contains("diff")) {
      fmt::print("{}: {} -> {}\n", Printable(JsonText(change, {"key"})), Brief(change["before"]),
                 Brief(change["after"]));
      continue;
    }
    const std::string text = change["diff"];
    for (const std::string_view line :
         Split(std::string_view(text).substr(0, text.size() - 1), '\n')) {
      fmt::print("{}\n", Printable(line));
    }
  }
  if (diff["changes"].empty()) {
    fmt::print("generations {} and {} have the same values\n", Brief(diff["from"]),
               Brief(diff["to"]));
  }
}

}  // namespace hotconf
