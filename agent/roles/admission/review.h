// The API server's question, and our answer.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/admission/toleration.h"

namespace hotconf::admission {

enum class Webhook { kMutate, kValidate, kConfigMaps };
enum class Operation { kCreate, kUpdate, kDelete, kOther };

// The `request` of an AdmissionReview, without its objects.
struct Review {
  std::string_view api_version;  // A literal.
  std::string uid;
  Operation operation = Operation::kOther;
  // Such as "pods". Empty for a subresource, and for what is not in the core group.
  std::string core_resource;
  std::string ns;
  std::string name;  // Empty before a name is generated.
};

// As much of a Pod as its tolerations depend on.
struct Pod {
  bool has_spec = true;
  bool best_effort = true;
  Tolerations tolerations;
};

struct Denial {
  int code = 403;
  std::string_view reason = "Forbidden";  // A literal.
  std::string message;
};

struct Answer {
  std::optional<Denial> denial;       // None allows the request.
  std::string patch;                  // A JSON Patch, or empty.
  std::vector<std::string> warnings;  // kubectl prints them.
};

// The AdmissionReview that carries `answer`.
std::string ReplyTo(const Review& review, const Answer& answer);

}  // namespace hotconf::admission
