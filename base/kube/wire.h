// The bytes of lists and watches, turned into decoded objects. No I/O; any thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/kube/json_view.h"
#include "base/kube/resource.h"

namespace hotconf::kube {

// An object of the type that a Cache<T> keeps.
using Decoded = std::shared_ptr<const void>;
using Decoder = std::function<Decoded(JsonView object)>;

struct Change {
  ObjectKey key;
  Decoded object;  // Null if it is gone.
};

struct Page {
  std::vector<Change> items;
  std::string version;
  std::string continue_token;  // Empty on the last page.
};

Result<Page> DecodePage(std::string_view body, const Decoder& decode);

struct EventBatch {
  std::vector<Change> changes;
  std::string version;  // Of the last event or bookmark, if there was one.
  // An ERROR event or a bad line, after `changes`. The rest of the stream cannot be trusted.
  std::optional<Error> error;
  bool expired = false;  // The error is a 410, which is routine.
};

// `lines` are whole lines of a watch.
EventBatch DecodeEvents(std::string_view lines, const Decoder& decode);

// Joins the pieces of a stream, which may be cut anywhere, into whole lines.
class LineBuffer {
 public:
  void Append(std::string_view bytes);
  // Removes and returns everything up to the last newline.
  std::string TakeLines();
  size_t size() const { return bytes_.size(); }

 private:
  std::string bytes_;
  size_t whole_ = 0;  // How many of them are in whole lines.
};

}  // namespace hotconf::kube
