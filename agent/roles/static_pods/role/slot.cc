#include "agent/roles/static_pods/role/slot.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "agent/roles/static_pods/manifests/pod.h"
#include "agent/roles/static_pods/role/folders.h"
#include "base/core/files.h"
#include "base/core/hash.h"
#include "base/document/yaml.h"

namespace hotconf::staticpods {
namespace {

// Four manifests, each of which JSON's escapes may double.
constexpr size_t kMaxLedgerBytes = 10 * manifests::kMaxManifestBytes;

}  // namespace

std::string Goal::Digest() const {
  return hotconf::Digest().Add(salt).Add(recipe.Fingerprint()).Finish();
}

Slot::Slot(std::string component, const Options& options, const std::filesystem::path& state_folder)
    : component_(std::move(component)),
      options_(options),
      state_folder_(state_folder),
      file_(options.directory / (component_ + ".yaml")) {}

void Slot::Settle(const Goal* goal) {
  Result<void> done = Reconcile();
  if (done.ok() && goal != nullptr) done = Follow(*goal);
  fault_ = done.ok() ? std::nullopt : std::optional(done.error());
}

ComponentStatus Slot::Look(const Goal* goal) const {
  ComponentStatus status{.component = component_, .digest = goal != nullptr ? goal->Digest() : ""};
  if (fault_) {
    status.problems.push_back(*fault_);
  } else {
    ReportRivals(status);
    if (goal != nullptr) Compare(*goal, status);
  }
  status.differs = status.differs && status.problems.empty();
  status.exists = ledger_.written.has_value();
  status.failure = ledger_.failure;
  status.inconclusive = ledger_.inconclusive;
  const std::optional<Trial>& trial = ledger_.trial;
  status.probes = TrialProbes(ledger_.written, trial ? trial->previous : std::nullopt);
  if (trial) status.pending = {serial_, trial->restoring, trial->began_ill, trial->listeners};
  return status;
}

Result<void> Slot::Begin(const Goal& goal, bool ill) {
  Settle(&goal);
  const ComponentStatus status = Look(&goal);
  if (!status.differs) return {};
  const Draft draft = MakeDraft(goal);
  const Manifest previous = ledger_.trial ? ledger_.trial->previous : ledger_.written;
  if (Result<void> done = WriteMountedFiles(draft.rendered); !done.ok()) return done;
  if (Result<void> done = WriteManifest(StateFile(".previous.yaml"), previous); !done.ok()) {
    return done;
  }
  const Ledger before = ledger_;
  ledger_.trial = {.began_ill = ill,
                   .digest = status.digest,
                   .previous = previous,
                   .replaced = ledger_.written,
                   .listeners = FindListeners(TrialProbes(draft.text, previous))};
  ledger_.written = draft.text;
  if (Result<void> saved = Save(); !saved.ok()) {
    ledger_ = before;
    return saved;
  }
  return Write();
}

Result<void> Slot::Confirm(uint64_t serial) {
  if (Result<void> sound = Reconcile(); !sound.ok()) return sound;
  if (serial != serial_ || !ledger_.trial) return {};
  const Manifest previous = ledger_.trial->previous;
  ledger_.trial.reset();
  if (Result<void> saved = Save(); !saved.ok()) return saved;
  if (!options_.files_directory.empty()) {
    RemoveUnmounted(options_.files_directory / component_,
                    {ledger_.base, ledger_.written, previous});
  }
  return {};
}

Result<void> Slot::Fail(uint64_t serial, std::optional<halt::Halt> failure) {
  // A manifest that is missing or broken is one more reason to restore; a new base ends the trial.
  [[maybe_unused]] const Result<void> sound = Reconcile();
  if (serial != serial_ || !ledger_.trial) return {};
  if (failure && ledger_.trial->began_ill) {
    ledger_.inconclusive = ledger_.trial->digest;
  } else if (failure) {
    failure->digest = ledger_.trial->digest;
    ledger_.failure = std::move(failure);
  }
  return Restore();
}

Result<void> Slot::ForgetFailure() {
  if (!ledger_.failure) return {};
  ledger_.failure.reset();
  return Save();
}

Result<void> Slot::ForgetInconclusive() {
  if (ledger_.inconclusive.empty()) return {};
  ledger_.inconclusive.clear();
  return Save();
}

Result<void> Slot::Load() {
  const Result<std::string> text = ReadFile(StateFile(".json"), kMaxLedgerBytes);
  if (!text.ok() && text.error().code != ErrorCode::kNotFound) return text.error();
  if (text.ok()) {
    Result<Ledger> ledger = Ledger::Decode(*text);
    if (!ledger.ok()) return ledger.error().In(StateFile(".json").native());
    ledger_ = *std::move(ledger);
  }
  stored_ = ledger_.Encode();
  loaded_ = true;
  std::error_code unused;  // What ReplaceFile() staged before a crash.
  std::filesystem::remove(options_.directory / fmt::format(".{}.yaml.new", component_), unused);
  return {};
}

Result<void> Slot::Save() {
  std::string text = ledger_.Encode();
  if (text == stored_) return {};
  Result<void> saved = WriteManifest(StateFile(".json"), text);
  if (saved.ok()) stored_ = std::move(text);
  return saved;
}

Result<void> Slot::Reconcile() {
  if (!loaded_) {
    if (Result<void> read = Load(); !read.ok()) return read;
  }
  const Result<Manifest> found = ReadManifest(file_);
  if (!found.ok()) return found.error();
  if (Same(*found, ledger_.written)) return Save();
  const std::optional<Trial>& trial = ledger_.trial;
  if (!trial || (*found != trial->replaced && *found != trial->previous)) return Adopt(*found);
  if (trial->restoring) return Write();
  // The write never happened. It needs the turn, which may have been cleared since.
  ledger_.written = *found;
  if (*found != trial->previous) return Restore();
  ledger_.trial.reset();
  return Save();
}

Result<void> Slot::Adopt(const Manifest& found) {
  // A file that only a StaticPod document brought about has no base, whoever edits it.
  const bool own = ledger_.written && !ledger_.base;
  if (!found && !own) {
    return Error{"has gone; hotconf waits for it to come back", ErrorCode::kNotFound}.In(
        file_.native());
  }
  if (found) {
    const Result<Json> pod = manifests::ParsePod(*found, options_.limits);
    if (!pod.ok()) return pod.error().In(file_.native());
  }
  if (!own) {
    if (Result<void> kept = WriteManifest(StateFile(".base.yaml"), found); !kept.ok()) return kept;
    ledger_.base = found;
  }
  ledger_.written = found;
  ledger_.trial.reset();
  return Save();
}

Result<void> Slot::Restore() {
  Trial& trial = ledger_.trial.value();
  trial.restoring = true;
  trial.replaced = std::exchange(ledger_.written, trial.previous);
  // The component comes first: a state folder that cannot be written must not keep it down.
  const Result<void> saved = Save();
  const Result<void> written = Write();
  return written.ok() ? saved : written;
}

Result<void> Slot::Write() {
  ++serial_;
  std::error_code unused;  // If the folder is missing or not ours, the write says what matters.
  std::filesystem::permissions(options_.directory, std::filesystem::perms::owner_all, unused);
  return WriteManifest(file_, ledger_.written);
}

Slot::Draft Slot::MakeDraft(const Goal& goal) const {
  const std::optional<Json> base = Parsed(ledger_.base);
  if (!base && !goal.recipe.own_pod) return {};
  Draft draft{.rendered = manifests::Render(base.value_or(Json()), component_, goal.recipe,
                                            {.files_directory = options_.files_directory,
                                             .salt = goal.salt,
                                             .removals = ledger_.removals,
                                             .limits = options_.limits})};
  const Json& pod = draft.rendered.pod;
  Errors& errors = draft.rendered.findings.errors;
  if (!errors.empty()) return draft;
  const Errors inherited = manifests::KubeletObjections(base.value_or(Json()));
  for (Error& objection : manifests::KubeletObjections(pod)) {
    if (std::ranges::find(inherited, objection) == inherited.end()) {
      errors.push_back(std::move(objection));
    }
  }
  draft.text = base && manifests::SameMeaning(*base, pod) ? ledger_.base : WriteYaml(pod);
  if (draft.text->size() > manifests::kMaxManifestBytes) {
    errors.push_back({"the manifest would be larger than the kubelet reads", ErrorCode::kLimit});
  }
  return draft;
}

// Does for `goal` what needs no turn.
Result<void> Slot::Follow(const Goal& goal) {
  const Draft draft = MakeDraft(goal);
  if (!draft.rendered.findings.errors.empty()) return {};
  if (draft.text) ledger_.removals = draft.rendered.removals;
  Result<void> done;
  if (Same(draft.text, ledger_.written)) {
    done = WriteMountedFiles(draft.rendered);
  } else if (ledger_.trial && Same(draft.text, ledger_.trial->previous)) {
    done = Restore();  // The edit was taken back.
  }
  return done.ok() ? Save() : done;
}

void Slot::Compare(const Goal& goal, ComponentStatus& status) const {
  const Draft draft = MakeDraft(goal);
  Findings findings = draft.rendered.findings;
  if (!draft.text && findings.errors.empty() &&
      goal.recipe.Fingerprint() != manifests::Recipe().Fingerprint()) {
    status.lacks_base = true;
    findings.warnings.push_back({"there is no manifest to change, and no StaticPod of this name"});
  }
  if (goal.secret) {
    findings.warnings.clear();
    if (!findings.errors.empty()) findings.errors = {{"gives no valid pod; the entry is secret"}};
  }
  status.notes.insert(status.notes.end(), findings.warnings.begin(), findings.warnings.end());
  for (const Error& error : findings.errors) status.problems.push_back(error.In(file_.native()));
  status.refused = !findings.errors.empty();
  if (status.refused) return;
  status.differs = !Same(draft.text, ledger_.written);
  if (!draft.text) return;
  const Manifest& previous = ledger_.trial ? ledger_.trial->previous : ledger_.written;
  if (CanVerify(draft.rendered.pod, Parsed(previous).value_or(Json()), component_)) return;
  if (goal.allow_unverified) {
    status.notes.push_back({"has a container with no probe, so its changes are not verified"});
  } else if (status.differs) {
    status.refused = true;
    status.problems.push_back(
        Error{"the change cannot be verified: each container that it touches needs an httpGet or "
              "tcpSocket probe that this node can reach. Add one, or list the component under "
              "staticPods.allowUnverified"}
            .In(file_.native()));
  }
}

void Slot::ReportRivals(ComponentStatus& status) const {
  const std::optional<Json> pod = Parsed(ledger_.written);
  if (!pod) return;
  for (const std::filesystem::path& rival : FindRivals(file_, *pod, options_.limits)) {
    const bool wins = rival > file_;
    (wins ? status.problems : status.notes)
        .push_back(Error{fmt::format("holds the same pod as {}{}; move it out of this folder",
                                     file_.filename().native(),
                                     wins ? ", and the kubelet prefers it" : "")}
                       .In(rival.native()));
  }
}

std::optional<Json> Slot::Parsed(const Manifest& text) const {
  if (!text) return std::nullopt;
  Result<Json> pod = manifests::ParsePod(*text, options_.limits);
  if (!pod.ok()) return std::nullopt;
  return std::make_optional<Json>(*std::move(pod));
}

bool Slot::Same(const Manifest& a, const Manifest& b) const {
  if (a == b) return true;
  const std::optional<Json> first = Parsed(a);
  const std::optional<Json> second = Parsed(b);
  return first && second && manifests::SameMeaning(*first, *second);
}

std::vector<Probe> Slot::TrialProbes(const Manifest& next, const Manifest& previous) const {
  const std::optional<Json> pod = Parsed(next);
  return pod ? ProbesOf(*pod, Parsed(previous).value_or(Json())) : std::vector<Probe>();
}

std::filesystem::path Slot::StateFile(std::string_view suffix) const {
  return state_folder_ / fmt::format("{}{}", component_, suffix);
}

}  // namespace hotconf::staticpods
