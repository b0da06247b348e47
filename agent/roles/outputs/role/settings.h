#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/action/read.h"
#include "agent/roles/outputs/delivery/settings.h"
#include "agent/roles/outputs/folder/options.h"
#include "agent/roles/outputs/go_template/template.h"
#include "agent/roles/outputs/render/formats.h"
#include "agent/roles/outputs/render/template.h"
#include "base/document/reader.h"
#include "config/snapshot.h"

namespace hotconf::outputs {

struct Selection {
  std::vector<std::string> keys;     // Globs. None: all.
  std::vector<std::string> sources;  // None: all.

  bool AllowsKey(std::string_view key) const;
  bool AllowsSource(const Entry& entry) const;
  // Whether a template may use the value. True of schema defaults too.
  bool Sees(const Value& value) const;
  // Whether it is one of the output's entries. A default is only if `keys` alone asks for it.
  bool Picks(const Value& value) const;
};

inline constexpr std::string_view kKeyPlaceholder = "{key}";

struct RenderedFile {
  std::string name;  // With `each`, it has kKeyPlaceholder.
  std::string each;  // The mapping that has a file for each member, if any.
  std::variant<render::FileFormat, render::Template, go_template::Template> recipe;
  std::filesystem::path template_path;
  std::string template_hash;
  std::optional<mode_t> mode;
};

// An entry that is copied to a path of its own, in place of its name.
struct Item {
  std::string key;
  std::string path;
  std::optional<mode_t> mode;
  bool optional = false;
};

// One item of `outputs`.
struct Settings {
  std::string name;
  std::string as_written;  // Equal if nothing but templates' text can differ.
  Selection selection;
  std::optional<folder::FolderOptions> folder;
  // In place of a folder: it holds the variables of `hotconf exec --env`.
  std::optional<child::VariableOptions> variables;
  std::optional<mode_t> mode;
  std::optional<mode_t> secret_mode;
  std::vector<RenderedFile> rendered;
  std::vector<std::string> copy;  // With `rendered`: globs of entries to write beside them.
  std::vector<Item> items;
  std::string strip_prefix;      // Is left out of the name of a copied entry that starts with it.
  folder::Names others_folders;  // Other outputs' folders within this one.
  bool expand_env = false;       // Fills in each $(NAME) of a copied entry.
  bool keep_unset = false;       // One that is not set stays as it is.
  folder::Names source_files;    // The `raw` sources' files within the folder.
  std::map<std::string, std::string> refusals;  // By glob: why such an entry is invalid.
  std::optional<action::CheckOptions> check;
  std::vector<action::Target> notify;
  bool notify_in_order = false;
  std::optional<action::Target> restart;
  std::optional<action::VerifyOptions> verify;
  delivery::Pace pace;
  Duration stop_timeout = std::chrono::seconds(2);  // For calls in flight at shutdown.
  std::set<std::string> taken;                      // The sources that it may take entries from.
  std::set<std::string> isolated;                   // The sources with `onInvalid: isolate`.
  std::set<std::string> guarded;  // Those that it takes, and that may not be emptied.
  // Those whose emptying only its record can show a start: stores, URLs, and files beside others.
  std::set<std::string> traced;
  std::set<std::string>
      watched;  // Those that it takes, and whose entries are announced but not written.
  // The sources whose own files its program is taken to read: those that it only watches, and
  // without a folder, all the local ones that it takes.
  std::set<std::string> read_directly;

  bool restarts_child() const { return restart && restart->action.ForChild(); }
  // Whether it signals or restarts the program that `hotconf exec` runs.
  bool tells_child() const;
  bool uses_mark() const {
    return verify && (verify->probe.SendsMark() || verify->probe.ExpectsMark());
  }
  // The longest that `check` and `verify` take to find new content bad.
  Duration proving_time() const {
    return (check ? check->action.timeout : Duration::zero()) +
           (verify ? verify->timeout + verify->hold : Duration::zero());
  }
  // Where an entry is copied to. Of several items, the first.
  std::string PathOf(const std::string& key) const;
  // Whether an output that runs with these can go on with `other`.
  bool RunsAs(const Settings& other) const;
  // Empty if it has none.
  std::filesystem::path directory() const { return folder ? folder->path : ""; }
};
using SettingsPtr = std::shared_ptr<const Settings>;

// Reads templates, and looks up users and groups.
std::vector<SettingsPtr> ReadSettings(const Reader& section, const PlanContext& context);

}  // namespace hotconf::outputs
