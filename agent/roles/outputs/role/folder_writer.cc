#include "agent/roles/outputs/role/folder_writer.h"

#include <utility>

namespace hotconf::outputs {
namespace {

// Without the passing name of a set or a temporary file, which would make each retry's error new.
std::string Lasting(Error error) {
  std::filesystem::path path;
  for (const std::filesystem::path& part : std::filesystem::path(error.source)) {
    if (!folder::Slot::IsScratchName(part.native())) path /= part;
  }
  error.source = path;
  return error.ToString();
}

}  // namespace

FolderWriter::FolderWriter(Loop& loop, const Settings& settings, Logger logger,
                           std::function<void()> on_event)
    : settings_(settings),
      logger_(logger),
      watch_(loop, std::move(on_event)),
      folder_(settings.folder.value()),
      worker_(loop) {}

FolderWriter::~FolderWriter() {
  worker_.Submit(
      [this] {
        folder_.Discard();
        return folder_.Sweep({});
      },
      [](bool) {});
}

void FolderWriter::Look(bool with_record, std::function<void(Result<Survey>)> done) {
  worker_.Submit(
      [this, with_record]() -> Result<Survey> {
        const Result<folder::Folder::Found> found = folder_.Survey();
        if (!found.ok()) return found.error();
        Survey survey{.found = std::make_shared<const Content>(Content::Of(found->files)),
                      .record_path = found->record};
        if (const auto& kept = found->kept) {
          survey.kept = std::make_shared<const Content>(Content::Of(kept->files));
          survey.kept_is_verified = kept->verified;
        }
        if (!with_record) {
          std::error_code unused;
          std::filesystem::remove(found->record, unused);
          return survey;
        }
        Result<LoadedRecords> loaded = LoadRecords(found->record);
        if (!loaded.ok()) return loaded.error();
        survey.loaded = *std::move(loaded);
        return survey;
      },
      std::move(done));
}

void FolderWriter::Stage(const ContentPtr& content, folder::Folder::Staging how, const Done& done) {
  how.touched = watch_.TakeTouched();
  worker_.Submit(
      [this, content, asked = std::move(how)] {
        Result<folder::Folder::Staged> staged = folder_.Stage({content, &content->files}, asked);
        const bool in_place = staged.ok() && !staged->set && !staged->in_brief;
        return std::pair(std::move(staged), in_place ? FoldersOf(*content) : Paths());
      },
      [this, done](const auto& result) {
        const auto& [staged, folders] = result;
        if (!staged.ok()) return done(delivery::Failed{Lasting(staged.error())});
        if (!folders.empty()) watch_.Watch(folders);
        staged_ = staged->set.value_or("");
        delivery::Staged news{staged->set.has_value(), staged->takes_over, staged->replaces,
                              staged->copy_lost};
        for (const Error& error : staged->left_out) {
          news.left_out.push_back(error.key + " is left out: " + error.message);
        }
        done(std::move(news));
      });
}

void FolderWriter::Swap(const ContentPtr& content, const Done& done) {
  worker_.Submit(
      [this, content] {
        folder::Folder::Committed committed = folder_.Commit();
        Paths folders = committed.in_brief ? Paths() : FoldersOf(*content);
        return std::pair(std::move(committed), std::move(folders));
      },
      [this, done](const auto& result) {
        const auto& [committed, folders] = result;
        const folder::SwapResult& swap = committed.swap;
        if (!swap.outcome.ok())
          return done(delivery::Failed{Lasting(swap.outcome.error()), swap.touched});
        for (const std::string& name : committed.replaced) {
          logger_.Warn("replaced a file that hotconf had not written",
                       {{"output", settings_.name},
                        {"file", name},
                        {"keptIn", committed.replaced_at.native()}});
        }
        done(delivery::Swapped{committed.used_copy});
        if (!folders.empty()) watch_.Watch(folders);
      });
}

FolderWriter::Paths FolderWriter::FoldersOf(const Content& content) const {
  return FoldersToWatch(settings_.folder.value(), content.files);
}

void FolderWriter::Keep(const ContentPtr& content, bool verified, const Done& done) {
  worker_.Submit(
      [this, content, verified] {
        if (!content) return folder_.Keep(nullptr);
        const folder::Folder::Copy copy{content->files, verified};
        return folder_.Keep(&copy);
      },
      [done](const Result<void>& kept) {
        kept.ok() ? done(delivery::Done{}) : done(delivery::Failed{kept.error().ToString()});
      });
}

void FolderWriter::Sweep(const Done& done) {
  worker_.Submit(
      [this] {
        folder_.Discard();
        return folder_.Sweep(settings_.pace.linger);
      },
      [done](bool more) { done(delivery::Swept{more}); });
}

}  // namespace hotconf::outputs
