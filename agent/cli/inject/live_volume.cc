#include "agent/cli/inject/live_volume.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "agent/cli/inject/annotations.h"
#include "base/core/text.h"
#include "base/kube/syntax.h"

namespace hotconf::inject {
namespace {

mode_t ReadFileMode(const Reader& from, mode_t fallback) {
  return static_cast<mode_t>(from.Int(fallback, 0, ACCESSPERMS));
}

LiveVolume::Source ReadProjection(const Reader& from, std::string_view name_key, mode_t mode) {
  LiveVolume::Source source{.secret = from.name() == "secret",
                            .name = ReadChecked(from.Required(name_key), CheckDnsSubdomain),
                            .optional = from["optional"].Bool()};
  for (const Reader& item : from["items"].Items()) {
    const std::filesystem::path path = item.Required("path").Text();
    source.items.push_back(
        {item.Required("key").Text(), path.lexically_normal(), ReadFileMode(item["mode"], mode)});
  }
  return source;
}

LiveVolume ReadLiveVolume(const Reader& from) {
  constexpr mode_t kKubeletsMode = 0644;
  LiveVolume volume{.name = from["name"].Text()};
  for (const Reader& kind : from.Members()) {
    const bool direct = kind.name() == "configMap" || kind.name() == "secret";
    if (!kind.present() || (!direct && kind.name() != "projected")) continue;
    volume.mode = ReadFileMode(kind["defaultMode"], kKubeletsMode);
    if (direct) {
      volume.sources.push_back(
          ReadProjection(kind, kind.name() == "secret" ? "secretName" : "name", volume.mode));
    }
    for (const Reader& source : kind["sources"].Items()) {
      const Reader object = source[source["secret"].present() ? "secret" : "configMap"];
      if (!object.present()) {
        source.Fail(
            "the sidecar fills a volume only from ConfigMaps and Secrets; move this source to "
            "another volume");
      }
      volume.sources.push_back(ReadProjection(object, "name", volume.mode));
    }
  }
  return volume;
}

// Empty if there is no reason.
std::string WhyNotLive(const LiveVolume& volume, const Pod& pod) {
  if (volume.sources.empty()) return "is not a configMap, secret or projected volume";
  bool mounted = false;
  for (const Container& container : pod.containers) {
    for (const Mount& mount : container.mounts) {
      if (mount.volume != volume.name) continue;
      mounted = true;
      if (!mount.partial) continue;
      return fmt::format(
          "is mounted with a subPath in the container {}, which would never see an edit; mount the "
          "whole volume",
          Quote(container.name));
    }
  }
  return mounted ? "" : "is mounted by no container";
}

}  // namespace

bool LiveVolume::has_secret() const { return std::ranges::any_of(sources, &Source::secret); }

bool LiveVolume::is_private() const {
  const auto closed = [](mode_t bits) { return (bits & S_IROTH) == 0; };
  return std::ranges::any_of(sources, [&](const Source& source) {
    return source.items.empty() ? closed(mode)
                                : std::ranges::any_of(source.items, closed, &Item::mode);
  });
}

std::vector<LiveVolume> ReadLiveVolumes(const Reader& spec, const Pod& pod,
                                        const std::vector<std::string>& names, Errors& errors) {
  std::vector<LiveVolume> volumes;
  const std::vector<Reader> all = spec["volumes"].Items();
  for (const std::string& name : names) {
    const auto found =
        std::ranges::find(all, name, [](const Reader& from) { return from["name"].Text(); });
    const std::string why = found == all.end()
                                ? fmt::format("is not among the pod's volumes, which are: {}",
                                              fmt::join(pod.volumes, ", "))
                                : WhyNotLive(volumes.emplace_back(ReadLiveVolume(*found)), pod);
    if (!why.empty())
      errors.push_back({.message = Quote(name) + " " + why, .key = std::string(kLiveVolumes)});
  }
  return volumes;
}

}  // namespace hotconf::inject
