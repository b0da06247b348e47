#include <gmock/gmock.h>

#include "config/key_template.h"
#include "layers.h"

namespace hotconf::test {
namespace {

TEST(Layer, UnpacksOnlyBinaryEntriesWithANameBeforeTheSuffix) {
  const std::string gzip = HelloGzip();
  const LayerPtr layer = LayerOf(ConfigMap("a", {{"k", "text"}, {"plain.gz", "x"}},
                                           {{"k.gz", gzip},
                                            {"upper.GZ", gzip},
                                            {"twice.gz.gz", gzip},
                                            {"two.gz", gzip + gzip},
                                            {"empty.gz", EmptyGzip()},
                                            {"both.GZ", gzip},
                                            {"both.gz", EmptyGzip()},
                                            {"gz", "1"},
                                            {".gz", "2"},
                                            {"raw.yaml", "\xff"}}));
  EXPECT_EQ(TextsOf(*layer), (Texts{{"k", "hello"},
                                    {"plain.gz", "x"},
                                    {"upper", "hello"},
                                    {"twice.gz", "hello"},
                                    {"two", "hellohello"},
                                    {"empty", ""},
                                    {"both", ""},
                                    {"gz", "1"},
                                    {".gz", "2"},
                                    {"raw.yaml", "\xff"}}));
  EXPECT_EQ(TextsOf(*LayerOf(ConfigMap("a", {}, {{"k.gz", gzip}}), {.gunzip = false})),
            (Texts{{"k.gz", gzip}}));
}

TEST(Layer, RefusesWhatIsNotWholeGzipNamingTheKey) {
  const std::string gzip = HelloGzip();
  std::string wrong_checksum = gzip;
  wrong_checksum[gzip.size() - 5] ^= 1;
  const std::string zlib = Base64Decode("eJzLSM3JyQcABiwCFQ==").value();
  for (const std::string& bytes :
       {std::string(), zlib, gzip.substr(10), gzip.substr(0, gzip.size() - 1), wrong_checksum,
        gzip + '\0', gzip + std::string(8, '\0')}) {
    EXPECT_THAT(ToString(LayerOf(ConfigMap("a", {}, {{"k.gz", bytes}}))->findings.errors),
                testing::StartsWith("configMap ns/a: k.gz: is not valid gzip"));
  }
}

TEST(Layer, LimitsWhatAllOfAnObjectsEntriesUnpackTo) {
  const SourceObject object = ConfigMap("a", {}, {{"a.gz", HelloGzip()}, {"b.gz", HelloGzip()}});
  EXPECT_THAT(LayerOf(object, {}, {.unpacked_bytes = 10})->findings.errors, testing::IsEmpty());
  EXPECT_THAT(ToString(LayerOf(object, {}, {.unpacked_bytes = 9})->findings.errors),
              testing::HasSubstr("limits.unpackedBytes"));
}

TEST(Layer, SharesWhatHasNotChangedWithTheLayerBefore) {
  const LayerPtr first = LayerOf(ConfigMap("a", {{"n", "1"}}, {{"k.gz", HelloGzip()}}));
  const LayerPtr second =
      BuildLayer(ConfigMap("a", {{"n", "2"}}, {{"k.gz", HelloGzip()}}), {}, {}, {}, first.get());
  EXPECT_EQ(TextsOf(*second), (Texts{{"n", "2"}, {"k", "hello"}}));
  EXPECT_EQ(second->entries.back()->bytes, first->entries.back()->bytes);
}

TEST(Layer, PicksKeysBeforeRenamingThem) {
  SourceObject object =
      ConfigMap("a", {{"x.txt", "1"}}, {{"d.json.gz", HelloGzip()}, {"bad.gz", ""}});
  const LayerOptions options{
      .keys = {"*.json"}, .key_template = "{annotation:folder:General}/{namespace}_{name}_{key}"};
  EXPECT_THAT(LayerOf(object, options)->findings.errors, testing::IsEmpty());
  EXPECT_EQ(TextsOf(*LayerOf(object, options)), (Texts{{"General/ns_a_d.json", "hello"}}));
  object.annotations["folder"] = "./{key}//b/";
  EXPECT_EQ(TextsOf(*LayerOf(object, options)), (Texts{{"{key}/b/ns_a_d.json", "hello"}}));
  for (const char* outside : {"/etc", "a/../../b", ".."}) {
    object.annotations["folder"] = outside;
    EXPECT_THAT(ToString(LayerOf(object, options)->findings.errors),
                testing::HasSubstr("relative"));
  }
  object.annotations["folder"] = std::string(4096, 'x');
  EXPECT_THAT(ToString(LayerOf(object, options)->findings.errors),
              testing::HasSubstr("more than 4096 bytes"));
  for (const char* bad : {"{nope}", "{key", "/{key}", "../{key}", ""}) {
    EXPECT_FALSE(CheckKeyTemplate(bad).ok()) << bad;
  }
}

TEST(Layer, AFolderAnnotationMayBeAbsoluteWithinItsRoot) {
  SourceObject object = ConfigMap("a", {{"k", "1"}}, {});
  const auto name = [&](const char* pattern, const char* folder) {
    object.annotations["dir"] = folder;
    const Result<std::string> key = ExpandKeyTemplate(pattern, object, "k");
    return key.ok() ? *key : key.error().message;
  };
  const struct {
    const char *folder, *within_app, *within_srv;
  } cases[] = {{"", "k", "app/k"},
               {"x/y/", "x/y/k", "app/x/y/k"},
               {"/srv/app", "k", "app/k"},
               {"/srv//app/x/", "x/k", "app/x/k"},
               {"/srv/apple", nullptr, "apple/k"},
               {"../other", nullptr, "other/k"},
               {"/srv/app/../../etc", nullptr, nullptr}};
  for (const auto& test : cases) {
    SCOPED_TRACE(test.folder);
    for (const auto& [pattern, wanted] : {std::pair{"{folder:dir:/srv/app}/{key}", test.within_app},
                                          {"{folder:dir:/srv:app}/{key}", test.within_srv}}) {
      if (wanted != nullptr) {
        EXPECT_EQ(name(pattern, test.folder), wanted);
      } else {
        EXPECT_THAT(name(pattern, test.folder), testing::HasSubstr("which is outside"));
      }
    }
  }
  EXPECT_FALSE(CheckKeyTemplate("{folder:dir}/{key}").ok());
  EXPECT_FALSE(CheckKeyTemplate("{folder:dir:relative}/{key}").ok());
}

}  // namespace
}  // namespace hotconf::test
