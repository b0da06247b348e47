#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "agent/roles/outputs/folder/file.h"
#include "base/core/result.h"

namespace hotconf::folder {

// Tells the writers of one folder apart. Either part is enough, so that a writer is known again
// after its agent file has been edited, or moved.
struct Writer {
  std::string place;    // A hash of where it is configured. May be empty.
  std::string content;  // A hash of what it is configured to write.

  bool Is(const Writer& other) const {
    return content == other.content || (!place.empty() && place == other.place);
  }
  bool operator==(const Writer&) const = default;
};

// What a file that was taken over had.
struct Permissions {
  mode_t mode = 0;
  uid_t owner = 0;
  gid_t group = 0;

  bool operator==(const Permissions&) const = default;
};

// What one writer has put in a folder, and so may remove. It is kept in that folder, so that it
// needs no state directory and lasts just as long as the files do.
struct Manifest {
  Names files;
  Names folders;                 // Real ones that hotconf made; not those that were there already.
  std::optional<Writer> writer;  // Without one, it belongs to whoever comes first.
  std::map<std::string, Permissions, std::less<>> inherited;
  // Taken over by a change that has yet to prove itself: if they go, the originals come back.
  Names borrowed;

  // For the manifest's own file: whoever can read all the others must be able to read that too.
  mode_t mode = 0644;
  std::optional<uid_t> owner;
  std::optional<gid_t> group;

  void BeAsOpenAs(const Files& others);
  std::string Serialize() const;
  // Fails only on a version that is not ours. Damaged text owns nothing.
  static Result<Manifest> Parse(std::string_view text);

  bool operator==(const Manifest&) const = default;
};

}  // namespace hotconf::folder
