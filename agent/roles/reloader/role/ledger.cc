#include "agent/roles/reloader/role/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::reloader {
namespace {

constexpr Duration kAuditInterval = std::chrono::seconds(20);

// `name`, or else a label's value that stands for it.
std::string OwnerLabel(const std::string& name) {
  return name.size() <= 63 ? name : fmt::format("hotconf-{:016x}", ShortDigestOf(name));
}

Horizon DecodeHorizon(std::string_view text) {
  Horizon horizon;
  kube::JsonParser parser;
  const Result<kube::JsonView> root = parser.Parse(text);
  if (!root.ok()) return horizon;
  for (const auto& [path, revision] : (*root)["horizon"].Members()) {
    if (revision.Int(-1) >= 0) horizon.emplace(path, revision.Int());
  }
  return horizon;
}

}  // namespace

Ledger::Ledger(Writer& writer, Logger logger, const RoleOptions& options,
               std::function<void()> on_open)
    : client_(writer.client()),
      logger_(logger),
      home_(options.home),
      owner_(OwnerLabel(options.name)),
      on_open_(std::move(on_open)),
      head_(
          writer, {home_, owner_ + "-state", owner_},
          [this] {
            return DumpJson({{"version", 1}, {"horizon", horizon_}});
          },
          [this](const Result<void>& outcome) { OnWrite(outcome); }),
      next_list_(client_.loop()) {
  for (size_t i = 0; i < kShards; ++i) {
    shards_.at(i).shelf = std::make_unique<Shelf>(
        writer, Shelf::Place{home_, fmt::format("{}-{:x}", head_.name(), i), owner_},
        [this, i] { return EncodeRecords(shards_.at(i).records); },
        [this](const Result<void>& outcome) { OnWrite(outcome); });
  }
  Load();
}

size_t Ledger::ShardOf(const WorkloadKey& workload) {
  return ShortDigestOf(workload.ToString()) % kShards;
}

void Ledger::List(kube::Listing::Done done) {
  listing_ = std::make_unique<kube::Listing>(
      client_,
      fmt::format("{}?labelSelector={}", PathOf(SourceKind::kConfigMap, home_),
                  UrlEncode(fmt::format("{}={}", kStateLabel, owner_))),
      [](kube::JsonView object) -> kube::Decoded {
        return std::make_shared<const std::string>(object["data"][Shelf::kKey].Text());
      },
      std::move(done));
}

void Ledger::Load() {
  List([this](const kube::Listing::Outcome& outcome) { OnLoaded(outcome); });
}

void Ledger::Audit() {
  List([this](const kube::Listing::Outcome& outcome) {
    next_list_.Start(kAuditInterval, [this] { Audit(); });
    if (!outcome.items.ok()) return;
    std::set<std::string> found;
    for (const kube::Change& item : *outcome.items) found.insert(item.key.name);
    const auto is_lost = [&](const Shelf& shelf) {
      return shelf.exists() && !found.contains(shelf.name());
    };
    for (const Shard& shard : shards_) {
      if (is_lost(*shard.shelf)) shard.shelf->Store();
    }
    if (is_lost(head_)) head_.Store();
  });
}

void Ledger::OnLoaded(const kube::Listing::Outcome& outcome) {
  if (!outcome.items.ok()) {
    next_list_.Start(backoff_.Next(), [this] { Load(); });
    const bool newly_forbidden = outcome.refusal == 403 && !std::exchange(forbidden_, true);
    if (!std::exchange(warned_, true) || newly_forbidden) {
      logger_.Warn(forbidden_ ? "cannot read its state, so a change made while it is down is missed"
                              : "cannot read its state, and waits for that",
                   {{"namespace", home_}, {"error", outcome.items.error().message}});
    }
    if (newly_forbidden) on_open_();
    return;
  }
  std::map<std::string, std::string_view> texts;
  for (const kube::Change& item : *outcome.items) {
    texts[item.key.name] = *static_cast<const std::string*>(item.object.get());
  }
  for (Shard& shard : shards_) {
    const auto text = texts.find(shard.shelf->name());
    shard.shelf->Open(text != texts.end());
    if (text == texts.end()) continue;
    Result<Records> stored = DecodeRecords(text->second);
    if (!stored.ok()) {
      logger_.Warn("part of its state is damaged, and is begun afresh",
                   {{"configMap", text->first}, {"error", stored.error().message}});
      continue;
    }
    // What was stored goes back further than what has been seen since the start.
    stored->merge(shard.records);
    shard.records = *std::move(stored);
  }
  head_.Open(texts.contains(head_.name()));
  horizon_ = DecodeHorizon(texts[head_.name()]);
  loaded_ = true;
  warned_ = false;
  next_list_.Start(kAuditInterval, [this] { Audit(); });
  on_open_();
}

void Ledger::OnWrite(const Result<void>& outcome) {
  if (!outcome.ok() && !std::exchange(warned_, true)) {
    logger_.Warn(
        "cannot store its state; until it can, a change made while it is down may be missed",
        {{"namespace", home_}, {"error", outcome.error().message}});
  }
  if (warned_ && !faulty()) {
    warned_ = false;
    logger_.Info("its state is stored again");
  }
  StoreHorizon();
}

bool Ledger::flushed() const {
  if (!loaded_) return forbidden_;
  const auto done = [](const Shelf& shelf) { return !shelf.pending() || shelf.failing(); };
  return done(head_) &&
         std::ranges::all_of(shards_, [&](const Shard& shard) { return done(*shard.shelf); });
}

bool Ledger::faulty() const {
  return loaded_ ? head_.failing() ||
                       std::ranges::any_of(
                           shards_, [](const Shard& shard) { return shard.shelf->failing(); })
                 : warned_;
}

const Record* Ledger::Find(const WorkloadKey& workload) const {
  const Records& records = shards_.at(ShardOf(workload)).records;
  const auto found = records.find(workload);
  return found == records.end() ? nullptr : &found->second;
}

std::vector<WorkloadKey> Ledger::WorkloadsIn(const std::string& scope) const {
  std::vector<WorkloadKey> workloads;
  for (const Shard& shard : shards_) {
    for (auto at = shard.records.lower_bound({.ns = scope});
         at != shard.records.end() && Covers(scope, at->first.ns); ++at) {
      workloads.push_back(at->first);
    }
  }
  return workloads;
}

void Ledger::Put(const WorkloadKey& workload, const std::optional<Record>& record) {
  const Record* old = Find(workload);
  if (old == nullptr ? !record : record == *old) return;
  Shard& shard = shards_.at(ShardOf(workload));
  if (record) {
    shard.records[workload] = *record;
  } else {
    shard.records.erase(workload);
  }
  shard.shelf->Store();
}

void Ledger::Secure(const WorkloadKey& workload, Shelf::Done done) {
  if (loaded_) return shards_.at(ShardOf(workload)).shelf->Store(std::move(done));
  client_.loop().Post(lifetime_.Guard([tell = std::move(done)] {
    tell(Error{"hotconf may not read the ConfigMaps of its own namespace"});
  }));
}

void Ledger::Advance(const Horizon& horizon) {
  for (const auto& [path, revision] : horizon) next_horizon_[path] = revision;
  StoreHorizon();
}

void Ledger::StoreHorizon() {
  const auto pending = [](const Shard& shard) { return shard.shelf->pending(); };
  if (!loaded_ || std::ranges::any_of(shards_, pending)) return;
  // Without the collections that are no longer watched, whose revisions would grow stale.
  if (next_horizon_.empty() || next_horizon_ == horizon_) return;
  horizon_ = next_horizon_;
  head_.Store();
}

}  // namespace hotconf::reloader
