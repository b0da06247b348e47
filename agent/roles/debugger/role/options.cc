#include "agent/roles/debugger/role/options.h"

namespace hotconf::debugger {

Options ReadOptions(const Reader& section, const PlanContext& context) {
  section.Only({"listen", "tls", "unsafe", "limits", "placements", "pods", "audiences"});
  if (!context.has_kubernetes) {
    section.Fail("needs an API server, which reviews its callers' tokens; add `kubernetes: {}`");
  }
  Options options;
  options.server = http::ReadServerOptions(
      section, context.base,
      {.name = "debugger", .security = http::Security::kTls, .listen = {.port = 9443}},
      {"requests", "apiTimeout", "explanationBytes"});
  options.placements = section["placements"].Bool(options.placements);
  options.pods = section["pods"].Bool(options.pods);
  options.audiences = section["audiences"].Texts();
  options.requests = section["limits"]["requests"].Size(options.requests);
  options.api_timeout = section["limits"]["apiTimeout"].Time(options.api_timeout);
  options.explanation_bytes = section["limits"]["explanationBytes"].Size(options.explanation_bytes);
  options.has_extender = context.sections.contains("extender");
  options.document_limits = context.limits;
  return options;
}

}  // namespace hotconf::debugger
