#include "watchers/url/url_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/hash.h"
#include "base/core/text.h"
#include "base/loop/timer.h"
#include "watchers/remote/remote_source.h"

namespace hotconf {
namespace {

constexpr double kPollJitter = 0.1;
constexpr Duration kFirstUrlRetry = std::chrono::seconds(1);
// After no answer at all, as when a token file or a socket could not be opened.
constexpr Duration kLongestSilenceRetry = std::chrono::seconds(5);

Error UrlRefusal(int status) {
  const bool denied = status == 401 || status == 403;
  return {fmt::format("the server answered {}{}", status,
                      denied ? "; check the token in tokenFile, or the user in the URL" : ""),
          ErrorCode::kUnavailable};
}

std::string_view ParameterName(std::string_view parameter) {
  return parameter.substr(0, parameter.find('='));
}

// A token, a user, or a parameter that rotates or whose name suggests one, as those of a signed URL
// do.
bool HasCredentials(const UrlOptions& options) {
  const std::string url = ToLower(options.url);
  const size_t host = url.find("://") + 3;
  if (!options.token_file.empty() || !options.rotating_parameters.empty() ||
      url.find('@', host) < url.find_first_of("/?#", host)) {
    return true;
  }
  const size_t query = url.find('?');
  if (query == std::string::npos) return false;
  constexpr std::array kWords = {"auth", "credential", "key", "pass", "secret", "sig", "token"};
  return std::ranges::any_of(Split(std::string_view(url).substr(query), '&'), [&](auto parameter) {
    const std::string_view name = ParameterName(parameter);
    return std::ranges::any_of(
        kWords, [name](const char* word) { return name.find(word) != std::string_view::npos; });
  });
}

// The label alone will not do, since many servers call whatever a script prints text/html.
bool IsHtml(const net::Response& response) {
  const std::string start = ToLower(Trim(WithoutBom(response.body)).substr(0, 16));
  if (!start.starts_with('<') || start.starts_with("<<")) return false;  // YAML's merge key.
  constexpr std::array kOpenings = {"<!",    "<?xml",   "<html", "<head", "<body", "<title",
                                    "<meta", "<script", "<div",  "<h1",   "<p>"};
  return ToLower(response.Header("Content-Type")).find("html") != std::string::npos ||
         std::ranges::any_of(kOpenings,
                             [&start](const char* tag) { return start.starts_with(tag); });
}

class UrlSource final : public remote::RemoteSource {
 public:
  UrlSource(Loop& loop, net::HttpClient& http, UrlOptions options, size_t max_bytes,
            OnChange on_change)
      : RemoteSource({.kind = kUrlKind, .name = net::DisplayUrl(options.url)},
                     HasCredentials(options) ? kOwnerOnly : Readers(), std::move(on_change)),
        http_(http),
        options_(std::move(options)),
        max_bytes_(max_bytes),
        backoff_(std::min(kFirstUrlRetry, options_.interval), options_.interval),
        timer_(loop) {
    FetchAfter({});
  }

 private:
  void LookAgain() override {
    conditions_.clear();
    call_.Cancel();
    FetchAfter({});
  }

  void FetchAfter(Duration delay) {
    timer_.Start(delay, [this] { Fetch(); });
  }

  void Fetch() {
    net::Request request{.url = options_.url,
                         .headers = conditions_,
                         .timeout = options_.timeout,
                         .max_bytes = max_bytes_,
                         .tls = {.ca = {.file = options_.ca_file}},
                         .follow_redirects = true,
                         // A stored .gz that is also labelled as an encoding must stay packed.
                         .accept_gzip = !ToLower(id().name).ends_with(".gz")};
    if (!options_.token_file.empty()) {
      const Result<std::string> token = net::ReadTokenFile(options_.token_file);
      if (!token.ok()) return FailUnanswered(token.error());
      request.headers.emplace_back("Authorization", "Bearer " + *token);
    }
    call_ = http_.Send(std::move(request),
                       [this](Result<net::Response> answer) { Take(std::move(answer)); });
  }

  // Each of these sets the next look, and concludes this one.
  void Take(Result<net::Response> answer) {
    if (!answer.ok()) {
      if (answer.error().code != ErrorCode::kLimit) return FailUnanswered(answer.error());
      conditions_.clear();
      return Found(
          {.errors = {OverLimit("has more bytes", "entryBytes", max_bytes_).In(id().name)}});
    }
    if (answer->status == 304 && !conditions_.empty()) return Succeed();
    if (answer->status == 404 || answer->status == 410) {
      conditions_.clear();
      SetMissing();
      return Succeed();
    }
    if (answer->status != 200) {
      return Fail(UrlRefusal(answer->status), answer->RetryAfter() + backoff_.Next());
    }
    if (IsHtml(*answer)) {
      return Fail({"the server answered with an HTML page, not a configuration; check the URL, and "
                   "whether it or a proxy asks for a sign-in"},
                  backoff_.Next());
    }
    RememberValidator(*answer);
    Found({.version = Printable(answer->Header("ETag")),
           .document = MakeBytes(std::move(answer->body))});
  }

  void Found(SourceObject object) {
    object.truncatable = true;
    SetContent(std::move(object));
    Succeed();
  }

  void Succeed() {
    SetCurrent();
    backoff_.Reset();
    FetchAfter(Jitter(options_.interval, kPollJitter));
    Conclude();
  }

  void Fail(const Error& error, Duration pause) {
    SetFault(error);
    FetchAfter(pause);
    Conclude();
  }

  void FailUnanswered(const Error& error) {
    Fail(error, std::min(backoff_.Next(), Jitter(kLongestSilenceRetry, kPollJitter)));
  }

  // Last-Modified counts whole seconds, and so do the ETags that many servers make from it. A
  // document that was changed in the second that it was served could change again unseen.
  void RememberValidator(const net::Response& response) {
    conditions_.clear();
    const std::string_view modified = response.Header("Last-Modified");
    if (!modified.empty() && modified == response.Header("Date")) return;
    if (const std::string_view etag = response.Header("ETag"); !etag.empty()) {
      conditions_.emplace_back("If-None-Match", Printable(etag));
    } else if (!modified.empty()) {
      conditions_.emplace_back("If-Modified-Since", Printable(modified));
    }
  }

  net::HttpClient& http_;
  const UrlOptions options_;
  const size_t max_bytes_;
  net::Headers conditions_;
  Backoff backoff_;
  Timer timer_;
  net::Call call_;
};

}  // namespace

UrlOptions ReadUrlOptions(const Reader& source, const std::filesystem::path& base) {
  UrlOptions options;
  const Reader url = source.Required("url");
  options.url = Trim(url.Text());
  if (const Result<void> checked = net::CheckUrl(options.url); url.present() && !checked.ok()) {
    url.Fail(checked.error().message);
  }
  options.interval = source["interval"].PositiveTime(options.interval);
  options.timeout = source["timeout"].PositiveTime(options.timeout);
  options.ca_file = source["caFile"].Path(base);
  options.token_file = source["tokenFile"].Path(base);
  options.rotating_parameters = source["rotatingParameters"].Texts();
  return options;
}

std::string LastingAddress(const UrlOptions& options) {
  std::string_view url = options.url;
  url = url.substr(0, url.find('#'));
  url.remove_prefix(url.find("://") + 3);
  const std::string_view authority = url.substr(0, url.find_first_of("/?"));
  // A user without a password is a token.
  const size_t colon = authority.find(':');
  const bool named = authority.find('@', colon) != std::string_view::npos;
  Digest address;
  address.Add(named ? authority.substr(0, colon) : "");

  const size_t mark = url.find('?');
  std::vector<std::string_view> query = Split(mark == url.npos ? "" : url.substr(mark + 1), '&');
  std::ranges::stable_sort(query, {}, ParameterName);
  for (const std::string_view parameter : query) {
    const bool rotates = MatchesAnyGlob(options.rotating_parameters, ParameterName(parameter));
    if (!parameter.empty() && !rotates) address.Add(parameter);
  }
  return address.Finish();
}

std::unique_ptr<Source> OpenUrlSource(Loop& loop, net::HttpClient& http, const UrlOptions& options,
                                      const Limits& limits, Source::OnChange on_change) {
  return std::make_unique<UrlSource>(loop, http, options, limits.entry_bytes, std::move(on_change));
}

}  // namespace hotconf
