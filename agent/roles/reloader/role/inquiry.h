#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/roles/reloader/decision/facts.h"
#include "agent/roles/reloader/role/sources.h"
#include "base/kube/listing.h"

namespace hotconf::reloader {

// What schemas have made of contents, so that neither is fetched again. Loop thread only.
class ReadingCache {
 public:
  struct Key {
    std::string ns;
    SchemaPlace place;
    ShortDigest schemas = 0;
    SourceId source;
    ShortDigest content = 0;

    auto operator<=>(const Key&) const = default;
  };

  const Result<Reading>* Find(const Key& key);
  void Add(const Key& key, const Result<Reading>& reading);
  // Of those that have long been unused.
  void Forget();

 private:
  struct Kept {
    Result<Reading> reading;
    std::chrono::steady_clock::time_point used;
  };

  std::map<Key, Kept> kept_;
};

// Answers the questions of one workload's decision, one at a time. The objects that it fetches are
// let go as soon as they are judged. Loop thread only.
class Inquiry {
 public:
  // All must outlive it.
  Inquiry(kube::Client& client, const Settings& settings, const Sources& sources,
          ReadingCache& cache, const Workload& workload);

  const Answers& answers() const { return answers_; }
  // Returns false if it would take a request.
  bool Recall(const Question& question);
  // `done` may destroy this.
  void Ask(const Question& question, std::function<void()> done);

 private:
  struct Fetched;
  using FetchedPtr = std::shared_ptr<const Fetched>;

  // `done` gets null if there is no such object.
  void Fetch(const std::string& collection, const std::string& name, Revision revision,
             kube::Decoder decode, std::function<void(const Result<kube::Decoded>&)> done);
  void AskPast(Revision revision);
  void FetchSource(const ReadingQuestion& question, const SourceId& source, Revision revision,
                   std::function<void(FetchedPtr)> then);
  void Judge(const ReadingQuestion& question, const FetchedPtr& schemas, const FetchedPtr& source);
  void Answer(Revision revision, Result<std::optional<Workload>> past);
  void Answer(const ReadingQuestion& question, Result<Reading> reading);

  kube::Client& client_;
  const Settings& settings_;
  const Sources& sources_;
  ReadingCache& cache_;
  const Workload& workload_;
  const std::string& ns_;
  Answers answers_;
  std::function<void()> done_;
  std::unique_ptr<kube::Listing> listing_;
  Lifetime lifetime_;
};

}  // namespace hotconf::reloader
