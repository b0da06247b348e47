#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <uv.h>

#include <atomic>
#include <csignal>
#include <future>
#include <thread>

#include "base/core/files.h"
#include "hotconf/hotconf.h"
#include "tests/unit/support/files.h"
#include "tests/unit/support/wait.h"

namespace hotconf {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

constexpr const char* kTestSchema = R"(
keys:
  a:        {type: int64, default: 0}
  b:        {type: int64, default: 0}
  port:     {type: int32, default: 80, reloadable: false}
  on:       {type: bool, default: true}
  grace:    {type: duration, default: 90s}
  memory:   {type: quantity, default: 64Mi}
  cpu:      {type: quantity, default: 250m}
  password: {type: string, secret: true}
)";

class ConfigTest : public testing::Test {
 protected:
  ConfigOptions Options(std::string_view content) {
    Save(content);
    return {.paths = {file}, .schema_text = kTestSchema, .log = [](Severity, std::string_view) {}};
  }
  void Save(std::string_view content) { std::filesystem::rename(dir.Write(".new", content), file); }
  // Saves, and waits until that has made a new generation.
  void Change(const Config& config, std::string_view content) {
    const uint64_t before = config.generation();
    Save(content);
    ASSERT_TRUE(Until([&] { return config.generation() > before; }));
  }
  bool Until(const std::function<bool()>& condition) {
    return test::RunUntil(test_loop, condition);
  }

  test::TempDir dir;
  const std::string file = dir.path() / "app.yaml";
  Loop test_loop;
};

TEST_F(ConfigTest, ReadsTypedValues) {
  const Config config(Options("a: -3\npassword: hunter2\nfree: 1.5\nhosts: [x, y]\n"));
  const ConfigSnapshot now = config.Current();
  EXPECT_EQ(now.generation(), 1);
  EXPECT_THAT(now.digest(), testing::StartsWith("sha256:"));
  EXPECT_EQ(now.GetInt("a"), -3);
  EXPECT_EQ(now.GetFloat("a"), -3.0);
  EXPECT_TRUE(now.GetBool("on"));
  EXPECT_EQ(now.GetDuration("grace"), 90s);
  EXPECT_EQ(now.GetString("grace"), "1m30s");
  EXPECT_EQ(now.GetInt("memory"), 64 * kMiB);
  EXPECT_EQ(now.GetFloat("cpu"), 0.25);
  EXPECT_EQ(now.GetString("password"), "hunter2");
  EXPECT_EQ(now.GetFloat("free"), 1.5);
  EXPECT_THAT(now.GetList("hosts"), ElementsAre("x", "y"));
  EXPECT_THAT(now.Keys(), testing::IsSupersetOf({"a", "free", "port"}));
  EXPECT_FALSE(now.Has("absent"));
  static_assert(std::is_same_v<decltype(config.Current().GetString("a")), std::string>);
}

TEST_F(ConfigTest, AWrongReadNamesTheKeyAndNoSecret) {
  const ConfigSnapshot now = Config(Options("password: '[hunter2'\n")).Current();
  const auto names = [](const char* key) {
    return ThrowsMessage<ConfigError>(AllOf(HasSubstr(key), Not(HasSubstr("hunter2"))));
  };
  EXPECT_THAT([&] { now.GetInt("absent"); }, names("absent"));
  EXPECT_THAT([&] { now.GetInt("cpu"); }, names("cpu"));
  EXPECT_THAT([&] { now.GetDuration("password"); }, names("password"));
  EXPECT_THAT([&] { now.GetList("password"); }, names("password"));
}

TEST_F(ConfigTest, RefusesToOpenWhatIsWrong) {
  Save("port: many\n");
  const struct {
    ConfigOptions options;
    std::string message;
  } cases[] = {
      {{}, "give either paths"},
      {{.paths = {file}, .settings = "sources: [{file: x}]"}, "give either paths"},
      {{.settings = "sorces: []"}, "sources"},
      {{.settings = "sources: ["}, "ConfigOptions::settings"},
      {{.paths = {file + ".absent"}}, "does not exist"},
      {{.paths = {file}, .schema = "s.yaml", .schema_text = kTestSchema}, "only one schema"},
      {{.paths = {file}, .schema_text = "keys: {a: {}}"}, "ConfigOptions::schema_text:1"},
      {{.paths = {file}, .schema_text = kTestSchema}, "app.yaml:1: port"},
      {{.settings = "sources: [{url: 'http://127.0.0.1:1/a.yaml'}]", .start_timeout = 50ms},
       "no configuration after 50ms"},
  };
  for (uv_loop_t* loop : {static_cast<uv_loop_t*>(nullptr), test_loop.uv()}) {
    for (const auto& test : cases) {
      ConfigOptions options = test.options;
      options.loop = loop;
      options.log = [](Severity, std::string_view) {};
      EXPECT_THAT([&] { Config{options}; }, ThrowsMessage<ConfigError>(HasSubstr(test.message)));
    }
  }
}

TEST_F(ConfigTest, ABadEditIsReportedAndARestartOnlyOneHeld) {
  const Config config(Options("a: 1\n"));
  const ConfigSnapshot first = config.Current();
  Save("a: two\n");
  ASSERT_TRUE(Until([&] { return !config.Status().errors.empty(); }));
  EXPECT_THAT(config.Status().errors, ElementsAre(HasSubstr("app.yaml:1: a")));
  EXPECT_EQ(config.Current().GetInt("a"), 1);

  Change(config, "a: 2\nport: 81\n");
  EXPECT_EQ(config.Current().GetInt("a"), 2);
  EXPECT_EQ(config.Current().GetInt("port"), 80);
  EXPECT_THAT(config.Status().errors, IsEmpty());
  EXPECT_THAT(config.Status().pending_restart, ElementsAre("port"));
  EXPECT_EQ(first.GetInt("a"), 1);
}

TEST_F(ConfigTest, OnTheCallersLoopSubscribersHearOfTheirKeysUntilCancelled) {
  ConfigOptions options = Options("a: 1\n");
  std::string errors;
  options.loop = test_loop.uv();
  options.log = [&](Severity severity, std::string_view line) {
    if (severity == Severity::kError) errors += line;
  };
  Config config(options);
  std::vector<int64_t> all;
  std::vector<int64_t> only_b;
  std::vector<int64_t> twice;
  const Subscription thrower = config.Subscribe([](const ConfigSnapshot& now) {
    if (now.generation() == 2) throw std::runtime_error("oops");
  });
  Subscription to_all = config.Subscribe([&, home = std::this_thread::get_id()](const auto& now) {
    EXPECT_EQ(std::this_thread::get_id(), home);
    all.push_back(now.GetInt("a"));
  });
  const Subscription to_b =
      config.Subscribe({"b"}, [&](const auto& now) { only_b.push_back(now.GetInt("b")); });
  Subscription self_cancelling;
  self_cancelling = config.Subscribe([&](const auto& now) {
    if (now.generation() == 2) self_cancelling.Cancel();
    twice.push_back(now.GetInt("a"));
  });

  Change(config, "a: 2\n");
  to_all = {};
  Change(config, "a: 3\nb: 7\n");
  EXPECT_THAT(all, ElementsAre(1, 2));
  EXPECT_THAT(only_b, ElementsAre(0, 7));
  EXPECT_THAT(twice, ElementsAre(1, 2));
  EXPECT_THAT(errors, HasSubstr("oops"));
}

TEST_F(ConfigTest, LeavesNoHandleOnTheCallersLoop) {
  uv_loop_t loop;
  ASSERT_EQ(uv_loop_init(&loop), 0);
  ConfigOptions options = Options("a: 1\n");
  options.loop = &loop;
  EXPECT_EQ(Config(options).Current().GetInt("a"), 1);
  uv_run(&loop, UV_RUN_DEFAULT);
  EXPECT_EQ(uv_loop_close(&loop), 0);
}

TEST_F(ConfigTest, WithoutWaitingItStartsEmptyAndSaysWhy) {
  ConfigOptions options = Options("a: one\n");
  options.loop = test_loop.uv();
  options.start_timeout = {};
  Config config(options);
  std::vector<int64_t> seen;
  const Subscription subscription =
      config.Subscribe([&](const auto& now) { seen.push_back(now.GetInt("a")); });
  EXPECT_THAT(config.Current().Keys(), IsEmpty());
  ASSERT_TRUE(Until([&] { return config.Status().errors.size() > 1; }));
  EXPECT_THAT(config.Status().errors.front(), HasSubstr("app.yaml:1: a"));
  Change(config, "a: 1\n");
  EXPECT_THAT(seen, ElementsAre(1));
}

TEST_F(ConfigTest, CancellingWaitsForACallInProgress) {
  Config config(Options("a: 1\n"));
  std::atomic<bool> entered = false;
  std::promise<void> leave;
  bool left = false;
  Subscription subscription = config.Subscribe([&](const ConfigSnapshot& now) {
    if (now.generation() == 1) return;
    entered = true;
    leave.get_future().wait();
    left = true;
  });
  Save("a: 2\n");
  ASSERT_TRUE(Until([&] { return entered.load(); }));
  auto cancelled = std::async(std::launch::async, [&] { subscription.Cancel(); });
  EXPECT_EQ(cancelled.wait_for(50ms), std::future_status::timeout);
  leave.set_value();
  cancelled.get();
  EXPECT_TRUE(left);
}

TEST_F(ConfigTest, AReaderSeesWholeGenerationsInOrder) {
  constexpr int64_t kLast = 30;
  const Config config(Options("a: 0\nb: 0\n"));
  const std::jthread reading([&](const std::stop_token& stop) {
    ConfigReader reader(config);
    for (int64_t last = 0; !stop.stop_requested(); std::this_thread::yield()) {
      const ConfigSnapshot& now = reader.Current();
      ASSERT_EQ(now.GetInt("a"), now.GetInt("b"));
      ASSERT_LE(std::exchange(last, now.GetInt("a")), now.GetInt("a"));
    }
  });
  ConfigReader reader(config);
  for (int64_t i = 1; i <= kLast; ++i) {
    Change(config, "a: " + std::to_string(i) + "\nb: " + std::to_string(i));
    EXPECT_EQ(reader.Current().GetInt("a"), i);
  }
}

TEST_F(ConfigTest, TakesAnAgentFilesSettings) {
  ConfigOptions options = Options("a: 1\n");
  options.paths.clear();
  options.settings = "stateDir: " + (dir.path() / "state").string() + "\nsources: [{file: " + file +
                     ", trigger: manual}]";
  {
    Config config(options);
    Save("a: 2\n");
    config.Reload();
    ASSERT_TRUE(Until([&] { return config.Current().GetInt("a") == 2; }));
  }
  Save("a: broken\n");
  const Config restarted(options);
  EXPECT_EQ(restarted.Current().GetInt("a"), 2);
  EXPECT_THAT(restarted.Status().errors, Not(IsEmpty()));
}

TEST_F(ConfigTest, LeavesSignalsToTheProgram) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int number = 1; number <= SIGSYS; ++number) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto blocks_sigterm = [] {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    return sigismember(&mask, SIGTERM) == 1;
  };
  const auto before = handlers();
  Config config(Options("a: 1\n"));
  std::atomic<bool> blocked_on_its_thread = false;
  const Subscription subscription =
      config.Subscribe([&](const auto&) { blocked_on_its_thread = blocks_sigterm(); });
  EXPECT_FALSE(blocked_on_its_thread);
  Save("a: 2\n");
  EXPECT_TRUE(Until([&] { return blocked_on_its_thread.load(); }));
  EXPECT_EQ(handlers(), before);
}

}  // namespace
}  // namespace hotconf
