#include "agent/roles/outputs/role/standings.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace hotconf::outputs {
namespace {

using Names = std::set<std::string>;

const Value* UsedIn(const Content& content, const std::string& key) {
  const auto found = content.used.find(key);
  return found != content.used.end() ? found->second.get() : nullptr;
}

void AddSources(const ContentPtr& content, Names& names) {
  if (!content) return;
  for (const auto& [key, value] : content->used) {
    if (!value) continue;
    for (const EntryPtr& entry : ContributingEntries(*value)) names.insert(entry->origin->source);
  }
}

// Adds each source of `value`, unless it gave the same on the other side and was overridden or
// merged there.
void AddIfChanged(const Value* value, const Value* other, Names& names) {
  if (value == nullptr) return;
  for (const EntryPtr& entry : ContributingEntries(*value)) {
    const auto same = [&entry](const EntryPtr& there) {
      return there->origin->source == entry->origin->source && SameContent(*there, *entry);
    };
    const bool merged = other != nullptr && other->entry && same(other->entry) &&
                        (!value->patched.empty() || !other->patched.empty());
    if (other == nullptr || (!merged && std::ranges::none_of(other->overridden, same))) {
      names.insert(entry->origin->source);
    }
  }
}

Names ChangedByKey(const Content& now, const Content& then) {
  Names names;
  for (const auto& [side, other] : {std::pair(&now, &then), std::pair(&then, &now)}) {
    for (const auto& [key, value] : side->used) {
      const Value* counterpart = UsedIn(*other, key);
      if (!SameValue(value.get(), counterpart)) AddIfChanged(value.get(), counterpart, names);
    }
  }
  return names;
}

// Of files that an earlier run left, only a copied entry can be traced. Nothing if others differ.
std::optional<Names> ChangedByFile(const Content& now, const Content& found) {
  for (const folder::File& file : found.files) {
    if (folder::FindFile(now.files, file.name) == nullptr) return std::nullopt;
  }
  Names names;
  for (const folder::File& file : now.files) {
    const folder::File* earlier = folder::FindFile(found.files, file.name);
    if (earlier != nullptr && *earlier->bytes == *file.bytes) continue;
    const Value* copied = UsedIn(now, file.name);
    if (copied == nullptr || !copied->entry) return std::nullopt;
    for (const EntryPtr& entry : ContributingEntries(*copied)) names.insert(entry->origin->source);
  }
  return names;
}

}  // namespace

void Standings::Update(StandingFacts facts) {
  const bool news = facts.wanted != facts_.wanted || !facts_.rejected;
  facts_ = std::move(facts);
  if (facts_.settled && facts_.wanted == facts_.acknowledged) first_rejected_ = nullptr;
  if (!facts_.rejected || !news) return;
  if (first_rejected_) {
    const Names edited = ChangedSince(first_rejected_);
    // All that failed before is still there, so this failure says nothing of what has joined it.
    if (std::ranges::find_first_of(edited, blamed_) == edited.end()) return;
  }
  first_rejected_ = facts_.wanted;
  blamed_ = ChangedSince(facts_.in_place);
}

std::map<std::string, SourceStanding> Standings::BySource() const {
  const Names lacking = ChangedSince(facts_.in_place);
  const Names unacknowledged = ChangedSince(facts_.acknowledged);
  Names used;
  AddSources(facts_.wanted, used);
  const auto standing_of = [&](const std::string& source) {
    using enum SourceStanding;
    if (lacking.contains(source)) {
      if (!facts_.rejected) return kLacking;
      return blamed_.contains(source) ? kRejected : kBlocked;
    }
    if (unacknowledged.contains(source)) return kInPlace;
    if (!used.contains(source)) return kUnused;
    return facts_.settled ? kDelivered : kInPlace;
  };
  std::map<std::string, SourceStanding> standings;
  for (const std::string& source : taken_) standings[source] = standing_of(source);
  return standings;
}

Standings::Names Standings::ChangedSince(const ContentPtr& other) const {
  if (!facts_.wanted) return taken_;
  if (facts_.wanted == other) return {};
  if (!other) {
    Names all;
    AddSources(facts_.wanted, all);
    return all;
  }
  const bool found = other->used.empty() && !other->files.empty();
  return found ? ChangedByFile(*facts_.wanted, *other).value_or(taken_)
               : ChangedByKey(*facts_.wanted, *other);
}

}  // namespace hotconf::outputs
