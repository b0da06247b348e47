#include "agent/roles/admission/review.h"

#include "base/core/json_string.h"
#include "base/core/text.h"

namespace hotconf::admission {

std::string ReplyTo(const Review& review, const Answer& answer) {
  constexpr size_t kUsualEnvelopeBytes = 256;
  std::string json;
  json.reserve(kUsualEnvelopeBytes + 2 * answer.patch.size());
  json.append(R"({"apiVersion":")").append(review.api_version);
  AppendJsonString(json.append(R"(","kind":"AdmissionReview","response":{"uid":)"), review.uid);
  if (const std::optional<Denial>& denial = answer.denial) {
    json.append(R"(,"allowed":false,"status":{"status":"Failure","code":)");
    json.append(std::to_string(denial->code)).append(R"(,"reason":")").append(denial->reason);
    AppendJsonString(json.append(R"(","message":)"), denial->message);
    json += '}';
  } else {
    json.append(R"(,"allowed":true)");
  }
  if (!answer.patch.empty()) {
    json.append(R"(,"patchType":"JSONPatch","patch":")").append(Base64Encode(answer.patch)) += '"';
  }
  for (size_t i = 0; i < answer.warnings.size(); ++i) {
    // The API server drops a warning that holds a control character.
    AppendJsonString(json.append(i == 0 ? R"(,"warnings":[)" : ","), Printable(answer.warnings[i]));
  }
  json.append(answer.warnings.empty() ? "}}" : "]}}");
  return json;
}

}  // namespace hotconf::admission
