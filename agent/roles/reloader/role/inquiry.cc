#include "agent/roles/reloader/role/inquiry.h"

#include <utility>

#include "agent/roles/reloader/role/api.h"
#include "agent/roles/reloader/role/survey.h"
#include "watchers/kube/object_source.h"

namespace hotconf::reloader {
namespace {

// Longer than the time between two surveys of a scope.
constexpr Duration kReadingMemory = std::chrono::minutes(30);

ObjectKind ObjectKindOf(SourceKind kind) {
  return kind == SourceKind::kSecret ? kSecretKind : kConfigMapKind;
}

}  // namespace

const Result<Reading>* ReadingCache::Find(const Key& key) {
  const auto found = kept_.find(key);
  if (found == kept_.end()) return nullptr;
  found->second.used = std::chrono::steady_clock::now();
  return &found->second.reading;
}

void ReadingCache::Add(const Key& key, const Result<Reading>& reading) {
  kept_.insert_or_assign(key, Kept{reading, std::chrono::steady_clock::now()});
}

void ReadingCache::Forget() {
  const auto long_ago = std::chrono::steady_clock::now() - kReadingMemory;
  std::erase_if(kept_, [long_ago](const auto& one) { return one.second.used < long_ago; });
}

struct Inquiry::Fetched {
  SourceObject object;
  ShortDigest digest = 0;
};

Inquiry::Inquiry(kube::Client& client, const Settings& settings, const Sources& sources,
                 ReadingCache& cache, const Workload& workload)
    : client_(client),
      settings_(settings),
      sources_(sources),
      cache_(cache),
      workload_(workload),
      ns_(workload.self.key.ns) {}

bool Inquiry::Recall(const Question& question) {
  const auto* asked = std::get_if<ReadingQuestion>(&question);
  if (asked == nullptr || !asked->digest) return false;
  const SchemaPlace& place = *workload_.policy.schema;
  const ContentPtr schemas = sources_.Find(ns_, {SourceKind::kConfigMap, place.config_map});
  const Result<Reading>* reading =
      schemas ? cache_.Find({ns_, place, schemas->digest, asked->source, *asked->digest}) : nullptr;
  if (reading != nullptr) answers_.readings.insert_or_assign(*asked, *reading);
  return reading != nullptr;
}

void Inquiry::Ask(const Question& question, std::function<void()> done) {
  done_ = std::move(done);
  if (const auto* past = std::get_if<PastQuestion>(&question)) return AskPast(past->revision);
  const auto& asked = std::get<ReadingQuestion>(question);
  const SourceId place{SourceKind::kConfigMap, workload_.policy.schema->config_map};
  FetchSource(asked, place, 0, [this, asked, place](const FetchedPtr& schemas) {
    if (!schemas) return Answer(asked, Error{"there is no " + place.ToString()});
    FetchSource(
        asked, asked.source, asked.revision,
        [this, asked, schemas](const FetchedPtr& source) { Judge(asked, schemas, source); });
  });
}

void Inquiry::Fetch(const std::string& collection, const std::string& name, Revision revision,
                    kube::Decoder decode, std::function<void(const Result<kube::Decoded>&)> done) {
  listing_ = std::make_unique<kube::Listing>(
      client_, ListOfOne(collection, name, revision), std::move(decode),
      [then = std::move(done)](const kube::Listing::Outcome& outcome) {
        if (!outcome.items.ok()) return then(outcome.items.error());
        then(outcome.items->empty() ? nullptr : outcome.items->front().object);
      });
}

void Inquiry::AskPast(Revision revision) {
  const auto fetch = [this, revision](const WorkloadKey& key, auto then) {
    Fetch(PathOf(key.kind, ns_), key.name, revision, WorkloadDecoder(key.kind, settings_),
          [this, revision, then](const Result<kube::Decoded>& found) {
            if (!found.ok()) return Answer(revision, found.error());
            then(std::static_pointer_cast<const Workload>(*found));
          });
  };
  fetch(workload_.self.key, [this, revision, fetch](const WorkloadPtr& past) {
    if (!past) return Answer(revision, std::optional<Workload>());
    if (!past->borrows_template()) return Answer(revision, std::optional(*past));
    fetch(past->holder.key, [this, revision, past](const WorkloadPtr& holder) {
      std::optional<Workload> whole = *past;
      Borrow(*whole, holder.get(), settings_);
      Answer(revision, std::move(whole));
    });
  });
}

void Inquiry::FetchSource(const ReadingQuestion& question, const SourceId& source,
                          Revision revision, std::function<void(FetchedPtr)> then) {
  const auto decode = [kind = source.kind](kube::JsonView json) -> kube::Decoded {
    return std::make_shared<const Fetched>(Fetched{kube::ToSourceObject(ObjectKindOf(kind), json),
                                                   DecodeContent(kind, json, {}).digest});
  };
  Fetch(PathOf(source.kind, ns_), source.name, revision, decode,
        [this, question, next = std::move(then)](const Result<kube::Decoded>& found) {
          if (!found.ok()) return Answer(question, found.error());
          next(std::static_pointer_cast<const Fetched>(*found));
        });
}

void Inquiry::Judge(const ReadingQuestion& question, const FetchedPtr& schemas,
                    const FetchedPtr& source) {
  if (question.digest && (!source || source->digest != *question.digest)) {
    return Answer(question, Error{question.source.ToString() + " changed while it was being read",
                                  ErrorCode::kUnavailable});
  }
  const SchemaPlace& place = *workload_.policy.schema;
  client_.worker().Submit(
      [schemas, source, place] {
        return ReadSource(source ? source->object : SourceObject(), schemas->object, place);
      },
      lifetime_.Guard(
          [this, question,
           key = ReadingCache::Key{ns_, place, schemas->digest, question.source,
                                   question.digest.value_or(0)}](Result<Reading> reading) {
            if (question.digest) cache_.Add(key, reading);
            Answer(question, std::move(reading));
          }));
}

void Inquiry::Answer(Revision revision, Result<std::optional<Workload>> past) {
  answers_.pasts.insert_or_assign(revision, std::move(past));
  std::exchange(done_, nullptr)();
}

void Inquiry::Answer(const ReadingQuestion& question, Result<Reading> reading) {
  answers_.readings.insert_or_assign(question, std::move(reading));
  std::exchange(done_, nullptr)();
}

}  // namespace hotconf::reloader
