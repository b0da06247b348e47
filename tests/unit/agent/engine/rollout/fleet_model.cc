#include "fleet_model.h"

#include <algorithm>
#include <chrono>

namespace hotconf::rollout::test {
namespace {

using std::chrono::seconds;
using Leave = Decision::Leave;

constexpr Duration kTick = seconds(1);
constexpr Duration kVerifyTime = seconds(2);
constexpr Duration kGrace = seconds(4);
constexpr int kInstallTicks = 6;
constexpr int kTroubledTicks = 90;
constexpr int kCalmTicks = 50;

std::string WithoutNote(const std::string& digest) { return digest.substr(0, digest.find('.')); }

}  // namespace

FleetModel::FleetModel(uint64_t seed) : random_(seed), has_check_(seed % 2 == 0) {
  schedule_.waves = {{}, {.after = seconds(5)}};
  if (OneIn(2)) schedule_.waves.push_back({.after = seconds(10)});
  has_revisions_ = !OneIn(4);
  has_layers_ = OneIn(2);
  const size_t sources = OneIn(3) ? 2 : 1;
  server_ = {std::vector<std::string>(sources), std::vector<LeaseState>(sources),
             std::vector<std::vector<std::string>>(sources)};
  good_edits_.resize(sources);
  for (size_t source = 0; source < sources; ++source) Edit(source, false);
  const size_t count = OneIn(100) ? 200 : 1 + random_() % 6;
  const size_t canaries = random_() % 3;
  for (size_t i = 0; i < count; ++i)
    AddAgent(i < canaries ? 0 : 1 + random_() % (schedule_.waves.size() - 1));
}

std::string FleetModel::Run() {
  // First content is on record by any node's word, also by that of one whose own layer hides it.
  for (int tick = 0; has_layers_ && tick < kInstallTicks; ++tick) Tick();
  for (int tick = 0; tick < kTroubledTicks && broken_.empty(); ++tick) {
    if (OneIn(3)) Disturb();
    Tick();
  }
  Tell("faults stop");
  reachable_ = true;
  for (Agent& agent : agents_) {
    if (!agent.up) Start(agent, OneIn(2));
  }
  for (size_t source = 0; source < server_.contents.size(); ++source) {
    if (!bad_.contains(WithoutNote(server_.contents[source]))) continue;
    if (OneIn(2)) {
      Edit(source, false);
    } else {
      server_.contents[source] = good_edits_[source].back();
      Tell("revert to " + server_.contents[source]);
    }
  }
  for (int tick = 0; tick < kCalmTicks && broken_.empty(); ++tick) Tick();
  CheckEnd();
  return broken_;
}

void FleetModel::Tell(const std::string& event) {
  const auto time =
      std::chrono::duration_cast<seconds>(now_.time_since_epoch()) % std::chrono::hours(1);
  story_ += std::to_string(time.count()) + " " + event + "; ";
}

void FleetModel::Require(bool holds, const std::string& promise) {
  if (!holds && broken_.empty()) broken_ = promise;
}

void FleetModel::AddAgent(size_t wave) {
  Agent& agent = agents_.emplace_back(
      Agent{"n" + std::to_string(agents_.size()), wave, has_layers_ && OneIn(4)});
  Start(agent, false);
}

void FleetModel::Start(Agent& agent, bool with_state) {
  Tell(agent.name + (with_state ? " restarts" : " is new in wave " + std::to_string(agent.wave)) +
       (agent.hides ? ", hiding" : ""));
  agent.up = true;
  agent.lag = 0;
  agent.sources.resize(server_.contents.size());
  for (Paced& paced : agent.sources) paced = {{with_state ? paced.node.record : Record()}};
  if (with_state) return;
  agent.offered.clear();
  agent.verified.clear();
}

void FleetModel::Edit(size_t source, bool bad) {
  const std::string files = static_cast<char>('a' + source) + std::to_string(++edits_);
  server_.contents[source] = files;
  if (bad) {
    bad_.insert(files);
  } else {
    good_edits_[source].push_back(files);
  }
  Tell((bad ? "bad edit " : "edit ") + files);
}

void FleetModel::Disturb() {
  const size_t source = random_() % server_.contents.size();
  std::string& content = server_.contents[source];
  Agent& agent = AnyAgent();
  switch (random_() % 13) {
    case 0:
    case 1:
      return Edit(source, OneIn(2));
    case 2:
      for (size_t each = 0; each < server_.contents.size(); ++each) Edit(each, OneIn(2));
      return;
    case 3:
      content = WithoutNote(content) + "." + std::to_string(++edits_);
      return Tell("note " + content);
    case 4:
      content = good_edits_[source][random_() % good_edits_[source].size()];
      return Tell("revert to " + content);
    case 5:
    case 6:
      return Start(agent, OneIn(2));
    case 7:
      agent.up = false;
      return Tell(agent.name + " stops");
    case 8:
      return AddAgent(random_() % schedule_.waves.size());
    case 9:
      agent.lag = static_cast<int>(random_() % 8);
      return Tell(agent.name + " lags");
    case 10:
      if (!OneIn(2)) return;
      server_.lease.assign(server_.lease.size(), {});
      stand_ins_.clear();
      return Tell("the Lease is deleted");
    default:
      reachable_ = !reachable_ || !OneIn(3);
      if (!reachable_) Tell("the server is away");
  }
}

void FleetModel::Tick() {
  now_ += kTick;
  const size_t first = random_() % agents_.size();
  // All see the server as it was, so that they race for the Lease.
  for (Agent& agent : agents_) {
    if (agent.lag > 0) {
      --agent.lag;
    } else if (reachable_ && agent.up) {
      agent.seen = server_;
    }
  }
  for (size_t i = 0; i < agents_.size(); ++i) {
    Agent& agent = agents_[(first + i) % agents_.size()];
    const bool informed = agent.sources.front().facts.in_force || (reachable_ && agent.lag == 0);
    if (agent.up && informed && !agent.seen.contents.empty()) Act(agent);
  }
}

FleetModel::Files FleetModel::FilesOf(const Agent& agent, size_t source,
                                      const std::string& digest) {
  Files files;
  for (size_t each = 0; each < agent.sources.size(); ++each) {
    const std::string& has = each == source ? digest : agent.sources[each].node.record.taken.digest;
    files.push_back(each == 0 && agent.hides ? "own" : WithoutNote(has));
  }
  return files;
}

bool FleetModel::AreBad(const Files& files) const {
  return std::ranges::any_of(files, [this](const std::string& one) { return bad_.contains(one); });
}

OutputFinding FleetModel::FindingOf(const Agent& agent) const {
  using Kind = OutputFinding::Kind;
  OutputFinding finding{
      .output = "out", .reason = "ill", .can_prove = true, .proving_time = kVerifyTime};
  // Unlike a check, a probe cannot blame files for a program that has never been healthy.
  const Kind failure = has_check_ || !agent.verified.empty() ? Kind::kRejected : Kind::kUnhealthy;
  if (!agent.offered.empty() && now_ >= agent.judged_at)
    finding.kind = AreBad(agent.offered) ? failure : Kind::kProven;
  return finding;
}

void FleetModel::Gather(Agent& agent, size_t source) {
  Paced& paced = agent.sources[source];
  const Record& record = paced.node.record;
  Facts& facts = paced.facts;
  facts.now = now_;
  facts.source = std::string(1, static_cast<char>('a' + source));
  facts.node = agent.name;
  if (facts.schedule.waves.empty()) facts.schedule = schedule_;
  facts.wave = agent.wave;
  facts.grace = kGrace;
  facts.revisions = 10;
  facts.access = reachable_ ? Facts::Access::kRead : Facts::Access::kUnreadable;
  facts.lease = agent.seen.lease[source];
  facts.newest = agent.seen.contents[source];
  facts.has_revisions = has_revisions_;
  facts.revision = has_revisions_ ? record.taken.digest : "";
  facts.outputs = {FindingOf(agent)};
  facts.others_on_trial = agent.sources.size() > 1 && agent.sources[1 - source].decision.on_trial;
  facts.waits_for_another = source > 0 && agent.sources[0].decision.lacks_content();

  facts.at_hand = {facts.newest, record.taken.digest};
  for (const Taken& earlier : record.earlier) facts.at_hand.insert(earlier.digest);
  if (const std::string& wanted = paced.decision.fetch; !wanted.empty() && reachable_) {
    const std::vector<std::string>& kept = server_.revisions[source];
    const std::string digest = wanted == kAnyRevision && !kept.empty() ? kept.back() : wanted;
    const bool found = std::ranges::count(kept, digest) > 0;
    facts.fetched = {wanted, found ? Fetched::Outcome::kFound : Fetched::Outcome::kMissing,
                     found ? digest : ""};
  }
  if (facts.fetched) facts.at_hand.insert(facts.fetched->digest);
  facts.at_hand.erase("");

  facts.effect.reset();
  if (!facts.in_force || facts.newest == record.taken.digest) return;
  const Files files = FilesOf(agent, source, facts.newest);
  Effect& effect = facts.effect.emplace();
  if (files != agent.offered) effect.outputs = {"out"};
  for (const std::string& one : files) effect.files += one;
}

void FleetModel::Act(Agent& agent) {
  if (FindingOf(agent).delivered()) {
    agent.verified = agent.offered;
    ran_.insert(agent.offered.begin(), agent.offered.end());
  }
  std::vector<std::string> chosen;
  for (size_t source = 0; source < agent.sources.size(); ++source) {
    Paced& paced = agent.sources[source];
    Gather(agent, source);
    const Decision& decision = paced.decision = Decide(paced.node, paced.facts);
    const std::optional<Effect>& effect = paced.facts.effect;
    const bool takes = decision.leave == Leave::kYes ||
                       (decision.leave == Leave::kIfFilesStay && effect && effect->outputs.empty());
    chosen.push_back(takes ? paced.facts.newest : decision.keep);
    if (reachable_) Write(agent, source);
  }
  if (std::ranges::count(chosen, "") > 0) return;
  for (size_t source = 0; source < chosen.size(); ++source) Take(agent, source, chosen[source]);
  Files files = FilesOf(agent, 0, chosen[0]);
  if (files == agent.offered) return;
  agent.judged_at = files == agent.verified ? now_ : now_ + kVerifyTime;
  agent.offered = std::move(files);
}

void FleetModel::Take(Agent& agent, size_t source, const std::string& digest) {
  Paced& paced = agent.sources[source];
  const Record& record = paced.node.record;
  const bool hidden = source == 0 && agent.hides;
  const bool changes =
      !hidden && (agent.offered.empty() || agent.offered[source] != WithoutNote(digest));
  if (digest != record.taken.digest || !paced.facts.in_force) Tell(agent.name + " takes " + digest);
  if (changes) CheckGuarantee(agent, source, digest);
  // Only with nothing to go back to may it keep what it knows to be halted.
  const bool sound_earlier = std::ranges::any_of(record.earlier, [&](const Taken& earlier) {
    return record.lease.HaltOf(earlier.digest) == nullptr;
  });
  Require(record.lease.HaltOf(digest) == nullptr || record.retrying == digest ||
              (digest == record.taken.digest && !sound_earlier),
          agent.name + " has " + digest + ", though it has seen its halt");

  std::optional<Effect> effect;
  if (digest == paced.facts.newest && (hidden || !record.taken.digest.empty())) {
    const bool differs = !hidden && WithoutNote(record.taken.digest) != WithoutNote(digest);
    effect = {.outputs = differs ? std::vector<std::string>{"out"} : std::vector<std::string>()};
  }
  Took(paced.node, paced.facts, digest, effect);
  paced.facts.in_force = true;
  paced.decision.on_trial = paced.decision.on_trial || record.taken.on_trial();
}

void FleetModel::CheckGuarantee(const Agent& agent, size_t source, const std::string& digest) {
  const Record& record = agent.sources[source].node.record;
  const GoodContent* good = record.lease.LastGood();
  if (agent.offered.empty() && good == nullptr && record.taken.digest.empty())
    first_.insert(digest);
  if (agent.wave == 0 || ran_.contains(WithoutNote(digest)) || first_.contains(digest)) return;
  // A new pod is given what its neighbours have, even if no node's files have it.
  const bool as_neighbours =
      agent.offered.empty() && ((good != nullptr && good->digest == digest) ||
                                std::ranges::count(server_.revisions[source], digest) > 0);
  if (AreBad(agent.offered) && good != nullptr && good->digest == digest) return;
  if (as_neighbours) first_.insert(digest);
  if (as_neighbours || std::ranges::count(record.earlier, digest, &Taken::digest) > 0 ||
      record.retrying == digest)
    return;
  const Trial* trial = record.lease.TrialOf(digest);
  Require(trial != nullptr && (trial->begun_by == agent.name || trial->doubted_by == agent.name),
          agent.name + " takes " + digest + " with no pass");
  stand_ins_[digest].insert(agent.name);
  Require(stand_ins_[digest].size() == 1 || leases_ > 1 || !bad_.contains(WithoutNote(digest)),
          digest + " has two stand-ins");
}

void FleetModel::Write(Agent& agent, size_t source) {
  const Paced& paced = agent.sources[source];
  // An agent writes only if its own view of the Lease wants amending.
  LeaseState seen = paced.facts.lease;
  Amend(seen, paced.node, paced.facts);
  const bool recalls = paced.node.memory.lost_since && seen.uid.empty() && seen == LeaseState();
  if (seen == paced.facts.lease && !recalls) return;
  LeaseState& stored = server_.lease[source];
  const LeaseState before = stored;
  Amend(stored, paced.node, paced.facts);
  if (stored == before && !(recalls && stored.uid.empty())) return;
  ++writes_;
  if (stored.uid.empty()) {
    const std::string uid = std::to_string(++leases_);
    for (LeaseState& part : server_.lease) part.uid = uid;
  }
  if (stored.halts.size() > before.halts.size())
    Tell(agent.name + " halts " + stored.halts.back().digest);
  if (stored.good == before.good || stored.good.empty()) return;
  const std::string& good = stored.good.back().digest;
  Tell(agent.name + " records " + good);
  if (has_revisions_ && good == server_.contents[source]) server_.revisions[source].push_back(good);
}

void FleetModel::CheckEnd() {
  for (size_t source = 0; source < server_.contents.size(); ++source) {
    const std::string& content = server_.contents[source];
    Require(server_.lease[source].HaltOf(content) == nullptr,
            content + " is good, and stays blamed");
    for (const Agent& agent : agents_) {
      const RolloutStatus& status = agent.sources[source].decision.status;
      Require(status.in_force == content,
              agent.name + " never gets " + content + ": " + status.note);
      Require(status.problems.empty(),
              agent.name + " stays degraded: " + ToString(status.problems));
    }
  }
  const int64_t writes = writes_;
  for (int tick = 0; tick < 5; ++tick) Tick();
  Require(writes_ == writes, "a steady fleet writes");
}

}  // namespace hotconf::rollout::test
