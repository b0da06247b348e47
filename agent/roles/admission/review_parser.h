#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/roles/admission/review.h"
#include "base/core/result.h"
#include "base/http_server/body.h"

namespace hotconf::admission {

// Reads AdmissionReviews in place, reusing its buffers. One thread. An error says what is
// malformed, and never quotes the body.
class ReviewParser {
 public:
  ReviewParser();
  ~ReviewParser();

  Result<Review> Parse(const http::Body& body);

  // These read the review that was parsed last, which must have been good.
  // Null if its object is no Pod.
  Result<std::optional<Pod>> ReadPod() const;
  // Its `object` and its `oldObject`, as JSON. Empty if there is none.
  std::string ObjectJson() const;
  std::string OldObjectJson() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hotconf::admission
