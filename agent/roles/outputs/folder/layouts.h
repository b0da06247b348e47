// How a staged set of files becomes what readers see. Blocking.
//
//   linked                                  plain
//   ..hotconf         the manifest          ..hotconf
//   ..hotconf-1f3a/   a whole set           app.conf
//   ..data      ->    ..hotconf-1f3a        conf.d/site.conf
//   app.conf    ->    ..data/app.conf
//   conf.d      ->    ..data/conf.d
#pragma once

#include <string>
#include <string_view>

#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/folder/file.h"
#include "agent/roles/outputs/folder/manifest.h"
#include "base/core/result.h"

namespace hotconf::folder {

inline constexpr std::string_view kDataLink = "..data";
inline constexpr std::string_view kManifestFile = "..hotconf";
// Of sets and temporary files: whatever has it and is not in use can be removed.
inline constexpr std::string_view kScratchPrefix = "..hotconf-";

std::string ScratchName();

// One change of a folder.
struct Change {
  const Directory& root;
  const Access& access;
  bool sync;
  const Manifest& owned;
  const Files& files;
  const Names& differing;  // Those of `files` that are not in place as they should be.
  const std::string& set;  // The subfolder of `root` that has at least those.
};

// Whether there is a link through ..data for each top-level name, and no other.
bool LinksAreRight(const Directory& root, const Files& files);

// Each takes over from the other layout too. Obstacles are found, and all that needs disk space is
// made, before anything that readers see is touched.
Result<void> SwapLinked(const Change& change);
Result<void> SwapPlain(const Change& change);

}  // namespace hotconf::folder
