#include "watchers/file/file_source.h"
#include "watchers/source/kind.h"

namespace hotconf {
namespace {

class FileLocation final : public LocationWith<FileOptions> {
 public:
  using LocationWith::LocationWith;

  std::string Describe() const override { return options_.path; }
  std::unique_ptr<Source> Open(const Connections& connections, const Limits& limits,
                               Source::OnChange on_change) const override {
    return OpenFileSource(connections.loop, options_, limits, std::move(on_change));
  }
};

template <const ObjectKind& kind>
LocationPtr ReadLocal(const Reader& source, const std::filesystem::path& base) {
  FileOptions options{.path = source.Required(kind.name).Path(base),
                      .directory = kind == kDirectoryKind,
                      .recursive = source["recursive"].Bool(),
                      .raw = source["raw"].Bool() || source["watchOnly"].Bool(),
                      .watch_only = source["watchOnly"].Bool(),
                      .skip = source["skip"].Texts()};
  const auto read_time = [&source](std::string_view key, Duration& time) {
    time = source[key].PositiveTime(time);
  };
  read_time("rescanInterval", options.timing.rescan_interval);
  read_time("pollInterval", options.timing.poll_interval);
  read_time("confirmDelay", options.timing.confirm_delay);
  read_time("writeTimeout", options.timing.write_timeout);
  return FileLocationOf(std::move(options));
}

}  // namespace

LocationPtr FileLocationOf(FileOptions options) {
  return std::make_shared<FileLocation>(std::move(options));
}

namespace file_watcher {

std::vector<SourceKind> Kinds() {
  return {{kFileKind,
           {"format", "raw", "watchOnly", "rescanInterval", "pollInterval", "confirmDelay",
            "writeTimeout"},
           ReadLocal<kFileKind>},
          {kDirectoryKind,
           {"recursive", "watchOnly", "skip", "rescanInterval", "pollInterval", "confirmDelay",
            "writeTimeout"},
           ReadLocal<kDirectoryKind>}};
}

}  // namespace file_watcher
}  // namespace hotconf
