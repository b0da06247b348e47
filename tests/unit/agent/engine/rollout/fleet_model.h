// A fleet of agents on the real decision code, with a model API server and model programs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "agent/engine/rollout/decision.h"

namespace hotconf::rollout::test {

class FleetModel {
 public:
  explicit FleetModel(uint64_t seed);

  // Faults and edits, and then neither. Returns the first promise that was broken, or "".
  std::string Run();
  // What has happened, for a failure's message.
  const std::string& story() const { return story_; }

 private:
  // A digest is a source's letter, the number of its files, and after a dot that of a note.
  using Files = std::vector<std::string>;  // For each source: its digest without the note.

  struct Server {
    std::vector<std::string> contents;
    std::vector<LeaseState> lease;
    std::vector<std::vector<std::string>> revisions;
  };

  struct Paced {
    Node node;
    Facts facts;
    Decision decision;
  };

  struct Agent {
    std::string name;
    size_t wave = 0;
    bool hides = false;  // A layer of its own overrides the first source.
    bool up = true;
    int lag = 0;  // Ticks until its watches catch up.
    Server seen;
    std::vector<Paced> sources;
    Files offered;
    Files verified;
    WallTime judged_at;
  };

  bool OneIn(uint64_t count) { return random_() % count == 0; }
  Agent& AnyAgent() { return agents_[random_() % agents_.size()]; }
  void Tell(const std::string& event);
  void Require(bool holds, const std::string& promise);

  void AddAgent(size_t wave);
  void Start(Agent& agent, bool with_state);
  void Edit(size_t source, bool bad);
  void Disturb();
  void Tick();
  void Gather(Agent& agent, size_t source);
  void Act(Agent& agent);
  void Take(Agent& agent, size_t source, const std::string& digest);
  void Write(Agent& agent, size_t source);
  void CheckGuarantee(const Agent& agent, size_t source, const std::string& digest);
  void CheckEnd();

  static Files FilesOf(const Agent& agent, size_t source, const std::string& digest);
  OutputFinding FindingOf(const Agent& agent) const;
  bool AreBad(const Files& files) const;

  std::mt19937_64 random_;
  const bool has_check_;
  WallTime now_ = WallTime() + std::chrono::hours(1);
  Schedule schedule_;
  bool has_revisions_ = true;
  bool has_layers_ = false;
  bool reachable_ = true;
  Server server_;
  std::vector<Agent> agents_;
  int edits_ = 0;
  int leases_ = 0;
  int64_t writes_ = 0;

  std::vector<std::vector<std::string>> good_edits_;
  std::set<std::string> bad_;
  std::set<std::string> first_;  // What a pod has started with, for want of anything proven.
  std::set<std::string> ran_;    // Files that some program has been verified on.
  std::map<std::string, std::set<std::string>> stand_ins_;  // By digest, since the Lease was made.
  std::string story_;
  std::string broken_;
};

}  // namespace hotconf::rollout::test
