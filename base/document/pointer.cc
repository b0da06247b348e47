#include "base/document/pointer.h"

namespace hotconf {

std::optional<Json::json_pointer> ParsePointer(const std::string& text) {
  try {
    return Json::json_pointer(text);
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

const Json* Resolve(const Json& document, const Json::json_pointer& path) {
  try {
    return &document.at(path);
  } catch (const Json::exception&) {
    return nullptr;
  }
}

}  // namespace hotconf
