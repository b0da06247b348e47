// A text of manifests, of which only the documents that are edited are written anew.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/document/document.h"

namespace hotconf::inject {

class ManifestStream {
 public:
  // YAML documents, or JSON objects one after another. Lines count from the start of `bytes`.
  static Result<ManifestStream> Parse(std::string_view bytes);

  // With each List's items in its place. They last as long as the stream.
  std::vector<const Node*> Objects() const;
  // `object` is one of those, and `with` may be empty.
  void Replace(const Node* object, std::vector<Node> with) { replaced_[object] = std::move(with); }
  std::string Text() const;

 private:
  // From one `---` to the next, or one JSON object.
  struct Piece {
    std::string text;
    std::vector<Node> documents;
  };

  // What stands in place of `nodes`. Nothing if they are as they were.
  std::optional<std::vector<Node>> Edited(const std::vector<Node>& nodes) const;

  bool marked_ = false;  // It starts with a byte order mark.
  bool json_ = false;
  std::vector<Piece> pieces_;
  std::map<const Node*, std::vector<Node>> replaced_;
};

}  // namespace hotconf::inject
