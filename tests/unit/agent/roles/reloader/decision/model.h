// One Deployment and its ConfigMaps in a model API server, and a reloader's knowledge of them.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/roles/reloader/decision/decision.h"
#include "agent/roles/reloader/decision/edits.h"
#include "base/core/json.h"

namespace hotconf::reloader {

template <typename Decode>
auto Decoding(const Json& json, Decode decode) {
  kube::JsonParser parser;
  return decode(*parser.Parse(DumpJson(json)));
}

inline Workload DeploymentOf(const Json& json, const Settings& settings) {
  return Decoding(json, [&](kube::JsonView view) {
    return DecodeWorkload(WorkloadKind::kDeployment, view, settings);
  });
}

// Takes key `used` of the ConfigMaps "a" and "b".
inline Json ModelDeployment() {
  return Json::parse(R"({
    "metadata": {"name": "web", "namespace": "shop", "uid": "u", "generation": 0,
                 "annotations": {"reloader.stakater.com/auto": "true"}},
    "spec": {"template": {"spec": {"containers": [{"name": "app", "env": [
      {"name": "A", "valueFrom": {"configMapKeyRef": {"name": "a", "key": "used"}}},
      {"name": "B", "valueFrom": {"configMapKeyRef": {"name": "b", "key": "used"}}}]}]}}}})");
}

class Model {
 public:
  Settings settings;
  WallTime now = *ParseTime("2030-01-07T12:00:00Z");  // A Monday.
  bool compacted = false;                             // The past can no longer be listed.
  std::map<std::string, std::string> used;            // By ConfigMap.
  std::map<std::string, std::string> in_pods;         // What that was at the last rollout.
  bool lagging = false;                               // Edits are not heard of until Deliver().
  Json deployment;
  std::optional<Record> stored;

  Model() {
    for (const char* name : {"a", "b"}) Edit(name, "0");
    Write(ModelDeployment());
    Start();
  }

  void Edit(const std::string& name, const std::string& value, const std::string& unused = "") {
    used[name] = value;
    Json json = {{"metadata", {{"uid", name}}}, {"data", {{"used", value}, {"unused", unused}}}};
    Stamp(json, {{"f:data", Json::object()}});
    const auto content = std::make_shared<const Content>(Decoding(
        json, [](kube::JsonView view) { return DecodeContent(SourceKind::kConfigMap, view, {}); }));
    const ContentPtr before = std::exchange(contents_[name], content);
    if (histories_.contains(name) && !before->SameAs(*content))
      on_the_way_.emplace_back(name, content);
    if (!lagging) Deliver();
  }

  void Deliver() {
    for (const auto& [name, content] : std::exchange(on_the_way_, {})) {
      histories_[name].Add({.content = content, .serial = ++serial_, .noticed = now});
      newest_ = content->revision;
    }
  }
  bool behind() const { return !on_the_way_.empty(); }

  void Write(Json next) {
    if (JsonAt(next, {"spec", "template"}) != JsonAt(deployment, {"spec", "template"})) {
      in_pods = used;
    }
    next["metadata"]["generation"] = next["metadata"]["generation"].get<int>() + 1;
    Stamp(next, {{"f:spec", {{"f:template", Json::object()}}}});
    pasts_[revision_] = deployment = std::move(next);
  }

  void Merge(const Json& patch) {
    Json next = deployment;
    next.merge_patch(patch);
    Write(next);
  }
  void Annotate(const std::string& name, const Json& value) {
    Merge({{"metadata", {{"annotations", {{name, value}}}}}});
  }
  void Scale(int replicas) { Merge({{"spec", {{"replicas", replicas}}}}); }
  // As its controller would, of one pod that is up to date and any that are not.
  void ReportOldPods(int old) {
    deployment["status"] = {{"observedGeneration", deployment["metadata"]["generation"]},
                            {"replicas", 1 + old},
                            {"updatedReplicas", 1}};
  }
  void Roll() {
    Merge({{"spec", {{"template", {{"metadata", {{"labels", {{"r", revision_}}}}}}}}}});
  }

  // What is in memory goes, and the watches with it.
  void Crash() {
    histories_.clear();
    on_the_way_.clear();
    record_.reset();
    memo_ = {};
  }

  void Start() {
    record_ = stored;
    for (const auto& [name, content] : contents_) {
      newest_ = std::max(newest_, content->revision);
      const bool missed = horizon_ && content->revision > *horizon_;
      histories_[name] = {{{.content = missed ? nullptr : content, .unseen = missed}}};
      if (missed) histories_[name].Add({.content = content, .serial = ++serial_, .noticed = now});
    }
  }

  Plan Look() {
    listed_ = DeploymentOf(deployment, settings);
    Answers answers;
    Facts facts{.workload = listed_,
                .record = record_ ? &*record_ : nullptr,
                .memo = memo_,
                .answers = answers,
                .listed = serial_,
                .serial = serial_,
                .now = now};
    for (const auto& [name, history] : histories_) {
      facts.sources.push_back({.id = {SourceKind::kConfigMap, name}, .history = history});
    }
    Plan plan = Decide(facts, settings);
    for (; plan.question; plan = Decide(facts, settings)) {
      const Revision revision = std::get<PastQuestion>(*plan.question).revision;
      answers.pasts.emplace(revision, PastAt(revision));
    }
    record_ = plan.record;
    memo_ = plan.memo;
    looked_ = {serial_, newest_};
    return plan;
  }

  // False if the Deployment has changed since the plan was made.
  bool Patch(const Plan& plan) {
    if (deployment["metadata"]["generation"] != listed_.self.generation) return false;
    Write(deployment.patch(Json::parse(PatchFor(listed_, plan, settings))));
    patched_ = {DeploymentOf(deployment, settings).shape(), revision_};
    return true;
  }

  void HearOfPatch(const Plan& plan) {
    const Completion completion = Complete(plan, patched_, serial_ > looked_.first);
    record_ = completion.record;
    memo_ = completion.memo;
  }

  void Store() {
    stored.reset();
    if (record_) stored = DecodeRecords(EncodeRecords({{{"shop"}, *record_}}))->begin()->second;
    EXPECT_TRUE(stored == record_);
  }

  void CloseRound() {
    Store();
    for (auto& [name, history] : histories_) history.Trim(looked_.first);
    horizon_ = looked_.second;
  }

  // A whole round, with nothing in between. Returns its plan.
  Plan Round(Duration later = std::chrono::seconds(3)) {
    now += later;
    Plan plan = Look();
    if (plan.step != Step::kNone && Patch(plan)) HearOfPatch(plan);
    CloseRound();
    return plan;
  }

 private:
  void Stamp(Json& object, const Json& fields) {
    object["metadata"]["resourceVersion"] = std::to_string(++revision_);
    object["metadata"]["managedFields"] =
        Json::array({{{"time", FormatTime(now, 0)}, {"fieldsV1", fields}}});
  }

  Result<std::optional<Workload>> PastAt(Revision revision) const {
    if (compacted) return Error{"too old"};
    const auto after = pasts_.upper_bound(revision);
    if (after == pasts_.begin()) return std::optional<Workload>();
    return std::optional(DeploymentOf(std::prev(after)->second, settings));
  }

  Revision revision_ = 0;
  std::map<std::string, ContentPtr> contents_;
  std::map<Revision, Json> pasts_;
  std::optional<Revision> horizon_;

  std::vector<std::pair<std::string, ContentPtr>> on_the_way_;
  Revision newest_ = 0;
  Serial serial_ = 0;
  std::map<std::string, History> histories_;
  std::optional<Record> record_;
  Memo memo_;
  Workload listed_;
  std::pair<Serial, Revision> looked_;
  Patched patched_;
};

}  // namespace hotconf::reloader
