#include "agent/roles/outputs/role/catalog.h"

#include <sys/stat.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/core/hash.h"

namespace hotconf::outputs {
namespace {

bool IsPrivate(const ValuePtr& value) {
  return value && (value->secret || !value->readers().everyone);
}

void AddSecrets(const Catalog::Item& item, std::vector<Bytes>& secrets) {
  if (!item.snapshot) return;
  std::ranges::copy(item.content->derived, std::back_inserter(secrets));
  for (const ValuePtr& value : item.snapshot->values) {
    if (IsPrivate(value)) secrets.push_back(value->written());
  }
  for (const auto& [key, value] : item.content->used) {
    if (IsPrivate(value) && value.get() != item.snapshot->Find(key))
      secrets.push_back(value->written());
  }
}

}  // namespace

delivery::Version Catalog::AddOffered(const ContentPtr& content, const SnapshotPtr& snapshot,
                                      bool stamped) {
  const Item item{WithKeyedMark(content, key_), snapshot};
  delivery::Version version{.id = HmacSha256(key_, content->digest),
                            .fingerprint = HmacSha256(key_, item.content->fingerprint),
                            .generation = snapshot->generation,
                            .mark = item.content->mark};
  if (!content->watched.empty()) version.watched = HmacSha256(key_, content->watched);
  if (stamped) {
    version.stamps.emplace();
    for (const auto& [key, stamp] : content->stamps)
      (*version.stamps)[key] = HmacSha256(key_, stamp);
  }
  // Nothing on the disk says which of its files hold a secret, so their successors must.
  for (const auto& [fingerprint, found] : offered_.empty() ? found_ : decltype(found_)()) {
    for (const folder::File& file : found.content->files) {
      const folder::File* now = folder::FindFile(content->files, file.name);
      if ((file.mode & S_IROTH) == 0 || (now != nullptr && now->secret))
        found_secrets_.push_back(file.bytes);
    }
  }
  offered_.insert_or_assign(version.id, item);
  newest_ = version.id;
  return version;
}

delivery::Version Catalog::AddFound(const ContentPtr& content) {
  delivery::Version version{.id = content->files.empty() ? "" : HmacSha256(key_, content->digest),
                            .fingerprint = HmacSha256(key_, content->fingerprint)};
  found_.emplace(version.fingerprint, Item{content});
  return version;
}

bool Catalog::CloseAs(const delivery::Version& version) {
  const ContentPtr model = offered_.at(version.id).content;
  bool closed = false;
  for (auto* items : {&offered_, &found_}) {
    for (auto& [name, item] : *items) {
      std::optional<Content> narrowed;
      for (size_t i = 0; i < item.content->files.size(); ++i) {
        const folder::File* like = folder::FindFile(model->files, item.content->files[i].name);
        if (like == nullptr || !folder::IsClosedCopyOf(*like, item.content->files[i])) continue;
        if (!narrowed) narrowed = *item.content;
        narrowed->files[i] = *like;
      }
      if (!narrowed) continue;
      item.content = std::make_shared<const Content>(*std::move(narrowed));
      closed = true;
    }
  }
  return closed;
}

const Catalog::Item* Catalog::Find(const delivery::Version& version) const {
  if (const auto offered = offered_.find(version.id); offered != offered_.end())
    return &offered->second;
  const auto found = found_.find(version.fingerprint);
  return found != found_.end() ? &found->second : nullptr;
}

void Catalog::KeepOnly(const delivery::Delivery& delivery, bool live_is_acknowledged) {
  const delivery::Record& record = delivery.record;
  const delivery::Progress& progress = delivery.progress;
  if (!progress.offer) return;
  if (const Item* live = live_is_acknowledged ? Find(record.live.value()) : nullptr) {
    if (acknowledged_.content && acknowledged_.content->digest != live->content->digest) {
      before_that_ = acknowledged_;
    }
    acknowledged_ = *live;
  }
  std::set<std::string_view> in_use = {progress.offer->wanted.id};
  const auto keep = [&](const delivery::Version& version) {
    in_use.insert(offered_.contains(version.id) ? version.id : version.fingerprint);
  };
  for (const auto* version : {&record.live, &record.fallback, &progress.offer->held}) {
    if (*version) keep(**version);
  }
  if (progress.change) keep(progress.change->to);
  for (auto* items : {&offered_, &found_}) {
    std::erase_if(*items, [&](const auto& item) { return !in_use.contains(item.first); });
  }
}

std::vector<Bytes> Catalog::Secrets() const {
  std::vector<Bytes> secrets = found_secrets_;
  for (const auto& [id, item] : offered_) AddSecrets(item, secrets);
  AddSecrets(acknowledged_, secrets);
  AddSecrets(before_that_, secrets);
  std::ranges::sort(secrets);
  secrets.erase(std::unique(secrets.begin(), secrets.end()), secrets.end());
  return secrets;
}

std::vector<const Catalog::Item*> Catalog::InUse() const {
  std::vector<const Item*> items = {&acknowledged_};
  for (const auto& [id, item] : offered_) items.push_back(&item);
  return items;
}

bool Catalog::HasSecrets() const {
  const auto is_secret = [](const UsedValues::Item& used) {
    return used.second && used.second->secret;
  };
  return std::ranges::any_of(offered_, [&](const auto& offered) {
    return std::ranges::any_of(offered.second.content->used, is_secret);
  });
}

folder::Files Catalog::PrivateFiles() const {
  folder::Files files;
  for (const auto* items : {&offered_, &found_}) {
    for (const auto& [name, item] : *items) {
      std::ranges::copy_if(item.content->files, std::back_inserter(files),
                           [](const folder::File& file) { return (file.mode & S_IROTH) == 0; });
    }
  }
  return files;
}

}  // namespace hotconf::outputs
