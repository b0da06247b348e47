// A read on the library's hot path. baselines/atomic_value.go does the same work in Go.
#include <benchmark/benchmark.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "hotconf/hotconf.h"

namespace hotconf {
namespace {

// A configuration that is saved anew every millisecond, for as long as this lives.
class ChangingConfig {
 public:
  ChangingConfig() : config_({.paths = {Save(0)}}), writer_([this] { KeepSaving(); }) {}
  ChangingConfig(const ChangingConfig&) = delete;
  ChangingConfig& operator=(const ChangingConfig&) = delete;
  ~ChangingConfig() {
    stopping_ = true;
    writer_.join();
    std::filesystem::remove_all(folder_);
  }

  const Config& config() const { return config_; }

 private:
  static std::filesystem::path MakeFolder() {
    std::string name = std::filesystem::temp_directory_path() / "hotconf-bench-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) std::abort();
    return name;
  }

  std::string Save(int edit) const {
    std::ofstream(folder_ / ".new") << "edit: " << edit << '\n';
    std::filesystem::rename(folder_ / ".new", folder_ / "app.yaml");
    return folder_ / "app.yaml";
  }

  void KeepSaving() const {
    for (int edit = 1; !stopping_; ++edit) {
      Save(edit);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  const std::filesystem::path folder_ = MakeFolder();
  Config config_;
  std::atomic<bool> stopping_ = false;
  std::thread writer_;
};

void ReadSnapshot(benchmark::State& state) {
  const ChangingConfig changing;
  ConfigReader reader(changing.config());
  uint64_t newest = 0;
  for ([[maybe_unused]] auto _ : state) {
    const uint64_t generation = reader.Current().generation();
    if (generation < newest) std::abort();
    newest = generation;
  }
  state.counters["generation"] = static_cast<double>(newest);
}
BENCHMARK(ReadSnapshot);

}  // namespace
}  // namespace hotconf
