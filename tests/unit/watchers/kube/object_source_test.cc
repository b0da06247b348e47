#include "watchers/kube/object_source.h"

#include <gmock/gmock.h>

#include <string>

namespace hotconf::kube {
namespace {

TEST(DecodeSourceObject, KeepsBytesAsStoredAndDropsKubectlsCopy) {
  const std::string json = R"({"metadata": {"name": "app", "namespace": "ns", "annotations":
      {"a": "b", "kubectl.kubernetes.io/last-applied-configuration": "canary"}},
      "data": {"k": "AGE="}, "binaryData": {"b.gz": "AGE=", "bad": "canary!"}})";
  const SourceObject map = *DecodeSourceObject(kConfigMapKind, json);
  EXPECT_THAT(map.annotations, testing::ElementsAre(testing::Pair("a", "b")));
  ASSERT_EQ(map.entries.size(), 2);
  EXPECT_TRUE(*map.entries[0].bytes == "AGE=" && !map.entries[0].binary);
  EXPECT_TRUE(*map.entries[1].bytes == std::string("\0a", 2) && map.entries[1].binary);
  EXPECT_THAT(ToString(map.errors), testing::StartsWith("configMap ns/app: bad: is not base64"));
  EXPECT_EQ(*DecodeSourceObject(kSecretKind, json)->entries.at(0).bytes, std::string("\0a", 2));
}

}  // namespace
}  // namespace hotconf::kube
