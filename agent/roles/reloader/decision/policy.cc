#include "agent/roles/reloader/decision/policy.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/kube/syntax.h"
#include "config/lookalikes.h"

namespace hotconf::reloader {
namespace {

constexpr Duration kLongestPause = std::chrono::years(1);

std::string_view ValueOf(const Annotations& annotations, std::string_view name) {
  const auto found = annotations.find(std::string(name));
  return found == annotations.end() ? std::string_view() : found->second;
}

std::vector<std::string> ItemsOf(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string_view item : Split(list, ',')) {
    if (!Trim(item).empty()) items.emplace_back(Trim(item));
  }
  return items;
}

class PolicyReader {
 public:
  PolicyReader(const Annotations& own, const Annotations& of_template, PolicyTraits traits,
               const Settings& settings)
      : own_(own), of_template_(of_template), traits_(traits), settings_(settings) {}

  Policy Read() && {
    const AnnotationNames& names = settings_.names;
    policy_.rules = {ReadRule(names.config_map_reload, names.config_map_auto,
                              "configmaps.exclude.reloader.stakater.com/reload"),
                     ReadRule(names.secret_reload, names.secret_auto,
                              "secrets.exclude.reloader.stakater.com/reload")};
    for (const std::string_view name : {"secretproviderclass.reloader.stakater.com/reload",
                                        "secretproviderclass.reloader.stakater.com/auto"}) {
      if (!Either(name).empty()) Note(name, "hotconf does not follow the Secrets Store CSI driver");
    }
    policy_.restarts_in_place =
        ValueOf(own_, "reloader.stakater.com/rollout-strategy") == "restart";
    policy_.runs_suspended = IsTrue(own_, "hotconf/run-suspended");
    ReadSchemaPlace();
    ReadWindow();
    RefuseSlips(own_);
    RefuseSlips(of_template_);
    if (traits_.can_pause) ReadPause();
    return std::move(policy_);
  }

 private:
  std::string_view Either(std::string_view name) const {
    const std::string_view value = Trim(ValueOf(own_, name));
    return value.empty() ? Trim(ValueOf(of_template_, name)) : value;
  }

  void Note(std::string_view name, std::string message) {
    Error mistake{.message = std::move(message), .key = std::string(name)};
    if (std::ranges::count(policy_.mistakes, mistake) == 0) {
      policy_.mistakes.push_back(std::move(mistake));
    }
  }

  void Obstruct(std::string_view name, std::string message) {
    policy_.obstacles.push_back({.message = std::move(message), .key = std::string(name)});
  }

  bool IsTrue(const Annotations& annotations, std::string_view name) {
    const std::string_view text = ValueOf(annotations, name);
    const Result<bool> truth = ParseBool(text);
    if (!truth.ok() && !text.empty()) Note(name, Quote(text) + " counts as false; write true");
    return truth.ok() && *truth;
  }

  Rule ReadRule(const std::string& reload, const std::string& typed_auto,
                std::string_view exclude) {
    const AnnotationNames& names = settings_.names;
    const bool on_workload = own_.contains(reload) || own_.contains(typed_auto) ||
                             own_.contains(names.automatic) || own_.contains(names.search);
    const Annotations& level = on_workload ? own_ : of_template_;
    const bool unstated =
        ValueOf(level, names.automatic).empty() && ValueOf(level, typed_auto).empty();
    Rule rule{.search = ValueOf(level, names.search) == "true",
              .automatic = IsTrue(level, names.automatic) || IsTrue(level, typed_auto) ||
                           (unstated && settings_.auto_reload_all && !traits_.needs_annotation)};
    for (std::string& name : ItemsOf(ValueOf(own_, exclude))) rule.excluded.insert(std::move(name));
    for (std::string& item : ItemsOf(ValueOf(level, reload))) {
      if (CheckDnsLabel(item).ok()) {
        rule.names.insert(std::move(item));
      } else if (auto pattern = std::make_shared<const RE2>("^" + item + "$", RE2::Quiet);
                 pattern->ok()) {
        rule.patterns.push_back(std::move(pattern));
      } else {
        Note(reload, Quote(item) + " is skipped: it is not a regular expression");
      }
    }
    return rule;
  }

  // A guard whose name is misspelt was still meant to guard.
  void RefuseSlips(const Annotations& annotations) {
    if (!policy_.follows_any()) return;
    for (const auto& [name, value] : annotations) {
      for (const std::string_view guard : {kSchemaAnnotation, kWindowAnnotation}) {
        if (name != guard && IsNearMiss(name, guard)) {
          Obstruct(name, "is unknown; the nearest is " + std::string(guard));
        }
      }
    }
  }

  void ReadSchemaPlace() {
    const std::string_view text = Either(kSchemaAnnotation);
    if (text.empty()) return;
    const std::vector<std::string_view> parts = Split(text, '/');
    if (parts.size() != 2 || !CheckDnsSubdomain(parts[0]).ok() || parts[1].empty()) {
      return Obstruct(kSchemaAnnotation, Quote(text) + " is not like CONFIGMAP/KEY");
    }
    policy_.schema = {std::string(parts[0]), std::string(parts[1])};
  }

  void ReadWindow() {
    const std::string_view text = Either(kWindowAnnotation);
    if (text.empty()) return;
    Result<Window> window = Window::Parse(text);
    if (!window.ok()) return Obstruct(kWindowAnnotation, window.error().message);
    policy_.window = *std::move(window);
  }

  void ReadPause() {
    const std::string& name = settings_.names.pause_period;
    const std::string_view text = Trim(ValueOf(own_, name));
    if (text.empty()) return;
    const Result<Duration> period = ParseDuration(text);
    if (!period.ok() || *period < Duration::zero() || *period > kLongestPause) {
      return Obstruct(name, Quote(text) + " is not a duration such as 90s, of up to a year");
    }
    policy_.pause = *period;
  }

  const Annotations& own_;
  const Annotations& of_template_;
  const PolicyTraits traits_;
  const Settings& settings_;
  Policy policy_;
};

}  // namespace

bool Rule::Names(const std::string& source) const {
  return names.contains(source) || std::ranges::any_of(patterns, [&](const auto& pattern) {
           return RE2::PartialMatch(source, *pattern);
         });
}

Annotations RelevantAnnotations(kube::JsonView annotations, const AnnotationNames& names) {
  const std::array<std::string_view, 8> renamed = {
      names.automatic,     names.config_map_auto, names.secret_auto,  names.config_map_reload,
      names.secret_reload, names.search,          names.pause_period, names.paused_at};
  Annotations relevant;
  for (const auto& [name, value] : annotations.Members()) {
    if (name.starts_with("hotconf/") || name.find("reloader.stakater.com/") != name.npos ||
        std::ranges::count(renamed, name) > 0) {
      relevant.emplace(name, value.Text());
    }
  }
  return relevant;
}

Policy ReadPolicy(const Annotations& own, const Annotations& of_template, PolicyTraits traits,
                  const Settings& settings) {
  return PolicyReader(own, of_template, traits, settings).Read();
}

}  // namespace hotconf::reloader
