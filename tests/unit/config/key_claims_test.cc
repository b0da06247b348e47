#include "config/key_claims.h"

#include <gtest/gtest.h>

#include "base/core/text.h"

namespace hotconf {
namespace {

struct Tenant {
  std::string ns;
  int created = 0;
  std::string now;  // A key for each letter. A capital is the same key with an invalid value.
  std::string last_good;
};

LayerPtr TenantLayer(const Rules& rules, const ObjectId& id, std::string_view keys) {
  SourceObject object{.id = id};
  for (const char letter : keys) {
    const std::string key = ToLower(std::string(1, letter));
    object.entries.push_back({key, MakeBytes(key.front() == letter ? "1" : "x")});
  }
  return BuildLayer(object, {.source = "all"}, rules.schema, rules.limits);
}

Verdict DecideAmong(const std::vector<Tenant>& tenants, bool isolate = true) {
  auto rules = std::make_shared<Rules>();
  rules->schema.keys["j"].type = rules->schema.keys["k"].type = ValueType::kInt32;
  std::vector<Candidate> candidates;
  for (const Tenant& tenant : tenants) {
    const ObjectId id{kConfigMapKind, tenant.ns, std::to_string(candidates.size())};
    candidates.push_back(
        {TenantLayer(*rules, id, tenant.now), isolate,
         tenant.last_good.empty() ? nullptr : TenantLayer(*rules, id, tenant.last_good),
         WallTime(std::chrono::seconds(tenant.created))});
  }
  return Decide(rules, candidates);
}

TEST(KeyClaims, AKeyStaysInOneNamespace) {
  const struct {
    std::string_view name;
    std::vector<Tenant> tenants;
    std::string_view owners;  // Each key, with the index of its tenant.
    size_t faults;
  } cases[] = {
      {"the older", {{"a", 2, "k"}, {"z", 1, "k"}}, "k1", 1},
      {"equally old", {{"a", 1, "k"}, {"z", 1, "k"}}, "k0", 1},
      {"equally old, and one has it", {{"a", 1, "k"}, {"z", 1, "k", "k"}}, "k1", 1},
      {"the later name in one namespace", {{"a", 1, "k", "k"}, {"a", 2, "k"}}, "k1", 0},
      {"both had it", {{"a", 1, "k", "k"}, {"z", 2, "jk", "jk"}}, "k0", 1},
      {"the loser keeps its last", {{"a", 2, "k", "k"}, {"z", 1, "k", "j"}}, "j1k0", 1},
      {"the holder's edit is invalid", {{"a", 1, "J", "k"}, {"z", 2, "k"}}, "k0", 2},
      {"an invalid object claims nothing", {{"a", 1, "K"}, {"z", 2, "k"}}, "k1", 1},
      {"nor does a loser", {{"a", 1, "k"}, {"b", 2, "jk"}, {"c", 3, "j"}}, "j2k0", 2},
      {"a freed key goes to the oldest",
       {{"a", 1, "k"}, {"b", 2, "j", "k"}, {"c", 3, "k"}},
       "j1k0",
       1},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.name);
    const Verdict verdict = DecideAmong(test.tenants);
    ASSERT_TRUE(verdict.ok()) << ToString(verdict.errors);
    std::string owners;
    for (const ValuePtr& value : verdict.snapshot->values) {
      owners += value->key + value->entry->origin->object.name;
    }
    EXPECT_EQ(owners, test.owners);
    EXPECT_EQ(verdict.isolated.size(), test.faults) << ToString(verdict.isolated);
  }
}

TEST(KeyClaims, WithoutIsolationTheUpdateIsRejected) {
  const Verdict verdict = DecideAmong({{"a", 1, "k"}, {"z", 2, "k", "k"}}, /*isolate=*/false);
  ASSERT_EQ(verdict.errors.size(), 1U);
  EXPECT_EQ(verdict.errors.front().source, "configMap a/0");
}

}  // namespace
}  // namespace hotconf
