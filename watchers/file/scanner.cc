#include "watchers/file/scanner.h"

#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/core/passing_faults.h"
#include "config/gunzip.h"
#include "watchers/file/resolver.h"

namespace hotconf {
namespace {

Readers ReadersOf(const FileStamp& file) {
  if ((file.mode & S_IROTH) != 0) return {};
  return (file.mode & S_IRGRP) != 0 ? Readers{.everyone = false, .group = file.group} : kOwnerOnly;
}

// Equal bytes share a pointer, so this reads none of them.
bool SameContent(const SourceObject& a, const SourceObject& b) {
  const auto same = [](const RawEntry& x, const RawEntry& y) {
    return x.key == y.key && x.bytes == y.bytes && x.readers == y.readers &&
           x.truncatable == y.truncatable;
  };
  return a.document == b.document && a.errors == b.errors && a.readers == b.readers &&
         a.truncatable == b.truncatable && std::ranges::equal(a.entries, b.entries, same);
}

// `fault`, with the key of the file that it befell.
Error WithKey(Error fault, const Listing& listing, const Contents::Reads& reads) {
  for (const auto& [key, read] : reads) {
    const Error* error = std::get_if<Error>(&read);
    if (error == nullptr || error->message != fault.message) continue;
    fault.key = key;
    return fault;
  }
  const auto listed = std::ranges::find(listing.errors, fault.message, &Error::message);
  return listed != listing.errors.end() ? *listed : fault;
}

// The file's name, which ends in ".gz" just if the file is packed.
std::string RawKey(const std::filesystem::path& path, std::string_view bytes) {
  const std::string name = path.filename();
  const std::string stem(WithoutGzipSuffix(name).value_or(name));
  return bytes.starts_with("\x1f\x8b\x08") ? stem + ".gz" : stem;
}

}  // namespace

Scanner::Scanner(FileOptions options, const Limits& limits, Result<UniqueFd> descriptor)
    : options_(std::move(options)),
      limits_(limits),
      inotify_(std::move(descriptor), options_),
      contents_(inotify_, limits, options_) {}

Scanner::Outcome Scanner::Look(Request request) {
  const WallTime began = WallNow();
  if (request.reread) contents_.DistrustStamps();
  inotify_.BeginLook(request.unprompted);
  Resolver resolver(inotify_);
  const PassingFaults faults;
  const Result<Listing> listing = ListSource(options_, limits_, resolver, inotify_);
  const Contents::Reads reads = listing.ok() ? contents_.Read(*listing) : Contents::Reads();
  const bool unmoved = resolver.Unmoved();

  Outcome outcome{.again = inotify_.Drain() || !unmoved};
  if (const std::optional<Error>& fault = faults.first()) {
    // None of it is taken, or files that belong together could come apart.
    SetFault(listing.ok() ? WithKey(*fault, *listing, reads) : *fault);
    outcome.failed = true;
  } else if (!unmoved) {
    outcome.retry_in = Duration::zero();
    NoteFruitlessLook();
  } else if (listing.ok()) {
    Take(*listing, reads, outcome);
    if (!state_.fault) state_.current_at = began;
  } else {
    SetFault(listing.error());
  }
  inotify_.EndLook(/*kept=*/unmoved && !outcome.failed);
  outcome.state = state_;
  outcome.polling = inotify_.problem().has_value();
  return outcome;
}

void Scanner::Take(const Listing& listing, const Contents::Reads& reads, Outcome& outcome) {
  Contents::Update update = contents_.Accept(listing, reads, ArrivedWhole(listing));
  outcome.retry_in = update.retry_in;
  outcome.disturbed = update.disturbed;
  outcome.held_open = update.held_open;
  SetNotes(listing);
  if (update.rewritten) state_.rewritten = update.rewritten;
  state_.fault.reset();
  FaultReplacedMounts(listing);
  if (update.slow_write) {
    const std::string which = options_.directory ? *update.slow_write + " " : "";
    SetFault({which + "is still open for writing, and will be read when it is closed",
              ErrorCode::kUnavailable});
  }
  update.errors.insert(update.errors.end(), listing.errors.begin(), listing.errors.end());
  const bool has_content = !contents_.files().empty() || !update.errors.empty();
  if (update.retry_in && (!state_.loaded || !has_content)) {  // No whole state to show yet.
    return NoteFruitlessLook();
  }
  fruitless_since_.reset();
  if (listing.root) root_ = listing.root;
  state_.loaded = true;
  state_.missing = !listing.root && !has_content;
  if (state_.missing) {
    state_.objects.clear();
  } else {
    SetObject(listing, std::move(update.errors));
  }
}

// True of the first look, and when a rename or a link has put another folder in the source's place.
bool Scanner::ArrivedWhole(const Listing& listing) const {
  if (!state_.loaded) return true;
  if (!listing.root || inotify_.MayHaveMissed(listing.root_watch)) return false;
  return !root_ || root_->path != listing.root->path || !root_->stamp.SameFile(listing.root->stamp);
}

void Scanner::SetObject(const Listing& listing, Errors errors) {
  SourceObject object{
      .id = {.kind = options_.directory ? kDirectoryKind : kFileKind, .name = options_.path},
      .truncatable = !listing.is_volume,
      .errors = std::move(errors)};
  if (!options_.directory)
    object.readers = listing.root ? ReadersOf(listing.root->stamp) : kOwnerOnly;
  for (Error& error : object.errors) error.source = object.id.name;
  for (const auto& [key, file] : contents_.files()) {
    if (options_.directory || options_.raw) {
      object.entries.push_back(
          {.key = options_.directory ? key : RawKey(options_.path, *file.bytes),
           .bytes = file.bytes,
           .binary = !options_.watch_only,
           .readers = ReadersOf(file.stamp),
           .truncatable = !file.swapped_in});
    } else {
      object.document = file.bytes;
      object.readers = ReadersOf(file.stamp);
      object.truncatable = !file.swapped_in;
    }
  }
  if (!state_.objects.empty() && SameContent(*state_.objects.front(), object)) return;
  state_.objects = {std::make_shared<const SourceObject>(std::move(object))};
}

// A bind mount keeps the file that it was made of, which then has no name left.
void Scanner::FaultReplacedMounts(const Listing& listing) {
  for (const auto& [key, file] : listing.files) {
    if (!file.stamp.mount_point) continue;
    if (file.stamp.links > 0) named_mounts_.insert(key);
    if (file.stamp.links > 0 || !named_mounts_.contains(key)) continue;
    SetFault({.message = "has been replaced or removed outside its bind mount, which goes on "
                         "showing the old file; mount its folder, or restart the container",
              .code = ErrorCode::kUnavailable,
              .key = key});
  }
}

void Scanner::SetNotes(const Listing& listing) {
  state_.notes.clear();
  if (inotify_.problem()) state_.notes.push_back("polling, because " + *inotify_.problem());
  for (const auto& [key, file] : listing.files) {
    if (!file.stamp.mount_point) continue;
    state_.notes.push_back(file.path +
                           " is a bind mount of one file, such as a subPath, so its replacement "
                           "outside will never show here; mount its folder, or use a configMap or "
                           "secret source");
  }
}

void Scanner::SetFault(const Error& error) { state_.fault = error.In(options_.path.native()); }

void Scanner::NoteFruitlessLook() {
  const SteadyTime now = std::chrono::steady_clock::now();
  if (!fruitless_since_) fruitless_since_ = now;
  if (!state_.fault && now - *fruitless_since_ >= options_.timing.write_timeout) {
    SetFault({"changes faster than it can be read", ErrorCode::kUnavailable});
  }
}

}  // namespace hotconf
