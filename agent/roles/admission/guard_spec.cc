#include "agent/roles/admission/guard_spec.h"

#include <algorithm>
#include <memory>

#include "base/core/files.h"
#include "base/core/hash.h"
#include "config/schema.h"

namespace hotconf::guard {
namespace {

Schema ReadGuardSchema(const Reader& setting, const PlanContext& context) {
  if (!setting.present()) return {};
  Errors errors;
  Schema schema = LoadSchema(setting.Text(), context.base, errors);
  for (const Error& error : errors) setting.Fail(error.ToString());
  return schema;
}

std::string SchemaIdentity(const std::string& name, const PlanContext& context) {
  const Result<std::string> text = ReadFile(context.base / name, context.limits.entry_bytes);
  return Digest().Add(name).Add(text.ok() ? *text : "").Finish();  // A built-in one has no file.
}

GuardSpec ReadGuard(const Reader& item, const PlanContext& context) {
  if (!item.present()) item.Fail("is empty; give it sources and a schema");
  item.Only({"sources", "schema"});
  GuardSpec spec{
      .name = item.path(),
      .sources = ReadSources(item.Required("sources"), context.base),
      .rules = std::make_shared<const Rules>(
          Rules{.schema = ReadGuardSchema(item["schema"], context), .limits = context.limits}),
      .schema_identity = SchemaIdentity(item["schema"].Text(), context),
  };
  if (spec.sources.empty()) return spec;
  if (std::ranges::find(spec.sources, kConfigMapKind, &SourceSpec::kind) == spec.sources.end()) {
    item["sources"].Fail("has no configMap source, so there is nothing to guard");
  } else if (!context.has_kubernetes) {
    item["sources"].Fail("needs an API server; add \"kubernetes: {}\" to the agent file");
  }
  return spec;
}

}  // namespace

bool GuardSpec::SameAs(const GuardSpec& other) const {
  return sources == other.sources && schema_identity == other.schema_identity &&
         rules->limits == other.rules->limits;
}

std::vector<GuardSpec> ReadGuards(const Reader& list, const PlanContext& context) {
  std::vector<GuardSpec> specs;
  for (const Reader& item : list.Items()) specs.push_back(ReadGuard(item, context));
  return specs;
}

}  // namespace hotconf::guard
