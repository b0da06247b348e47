#include "agent/roles/reloader/decision/source.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <charconv>

#include "base/core/hash.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::reloader {
namespace {

constexpr size_t kMarkDigits = 2 * SHA_DIGEST_LENGTH;
constexpr size_t kMaxVersions = 16;

std::string Sha1(std::string_view text) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> sum{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), sum.data());
  return fmt::format("{:02x}", fmt::join(sum, ""));
}

}  // namespace

std::string_view NameOf(SourceKind kind) {
  return kind == SourceKind::kSecret ? "Secret" : "ConfigMap";
}

std::string_view ResourceOf(SourceKind kind) {
  return kind == SourceKind::kSecret ? "secrets" : "configmaps";
}

std::string SourceId::ToString() const { return fmt::format("{} {}", NameOf(kind), name); }

Revision RevisionOf(kube::JsonView metadata) {
  const Result<int64_t> number = ParseInt64(metadata["resourceVersion"].Text());
  return number.ok() ? static_cast<Revision>(*number) : 0;
}

std::optional<WallTime> LastEdit(kube::JsonView metadata,
                                 std::initializer_list<std::string_view> field) {
  std::optional<WallTime> last;
  for (const kube::JsonView manager : metadata["managedFields"].Items()) {
    kube::JsonView owned = manager["fieldsV1"];
    for (const std::string_view step : field) owned = owned[fmt::format("f:{}", step)];
    if (!owned.present() || manager["subresource"].present()) continue;
    last = std::max(last, ParseTime(manager["time"].Text()));
  }
  return last;
}

ShortDigest ShortDigestOf(std::string_view text) {
  const std::string hex = Sha256(text);
  ShortDigest digest = 0;
  std::from_chars(hex.data(), hex.data() + 2 * sizeof digest, digest, 16);
  return digest;
}

bool Content::Has(std::string_view key) const {
  return std::ranges::binary_search(keys, ShortDigestOf(key), {}, &Key::name);
}

bool Content::SameAs(const Content& other) const {
  return uid == other.uid && digest == other.digest && ignored == other.ignored &&
         matches == other.matches;
}

Content DecodeContent(SourceKind kind, kube::JsonView object, const AnnotationNames& names) {
  const kube::JsonView metadata = object["metadata"];
  Content content{
      .uid = std::string(metadata["uid"].Text()),
      .revision = RevisionOf(metadata),
      .created = ParseTime(metadata["creationTimestamp"].Text()).value_or(WallTime()),
      .edited = std::max(LastEdit(metadata, {"data"}), LastEdit(metadata, {"binaryData"})),
      .ignored = metadata["annotations"][names.ignore].Text() == "true",
      .matches = metadata["annotations"][names.match].Text() == "true",
      .is_state = metadata["labels"][kStateLabel].present()};
  if (content.is_state) {
    content.ignored = true;
    return content;
  }
  std::vector<std::string> pairs;
  for (const std::string_view member : {"data", "binaryData"}) {
    for (const auto& [key, value] : object[member].Members()) {
      content.keys.push_back({ShortDigestOf(key), ShortDigestOf(value.Text())});
      if (kind == SourceKind::kConfigMap) pairs.push_back(fmt::format("{}={}", key, value.Text()));
    }
  }
  content.keys.shrink_to_fit();
  std::ranges::sort(content.keys);
  std::string all;
  for (const Content::Key& key : content.keys) all += fmt::format("{}={};", key.name, key.value);
  content.digest = ShortDigestOf(all);
  std::ranges::sort(pairs);
  content.mark =
      kind == SourceKind::kConfigMap
          ? Sha1(Join(pairs, ";"))
          : HmacSha256(content.uid, metadata["resourceVersion"].Text()).substr(0, kMarkDigits);
  return content;
}

std::string DeletionMark() { return Sha1("__RELOADER_EMPTY_DELETE_MARKER__"); }

void History::Add(Version version) {
  if (!version.content) departed = present().content;
  // Whatever began in the version that is dropped counts as having content that nobody knows.
  if (versions.size() >= kMaxVersions) {
    versions.erase(versions.begin() + 2);
    versions[1].content = nullptr;
    versions[1].unseen = true;
  }
  versions.push_back(std::move(version));
}

void History::Trim(Serial serial) {
  const auto newer = std::find_if(versions.begin() + 1, versions.end(),
                                  [serial](const Version& one) { return one.serial > serial; });
  versions.erase(versions.begin(), newer - 1);
}

}  // namespace hotconf::reloader
