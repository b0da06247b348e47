#include "base/kube/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/core/text.h"

namespace hotconf::kube {

Listing::Listing(Client& client, std::string path, Decoder decode, Done done)
    : client_(client),
      path_(std::move(path)),
      decode_(std::move(decode)),
      done_(std::move(done)),
      page_size_(client.options().page_size) {
  Request("");
}

void Listing::Request(const std::string& continue_token) {
  const char separator = path_.find('?') == std::string::npos ? '?' : '&';
  std::string path = fmt::format("{}{}limit={}", path_, separator, page_size_);
  if (!continue_token.empty()) path += "&continue=" + UrlEncode(continue_token);
  call_ = client_.Send({.path = path}, [this, continue_token](Result<ApiResponse> answer) {
    if (!answer.ok() && answer.error().code == ErrorCode::kLimit && page_size_ > 1) {
      page_size_ = std::max<size_t>(1, page_size_ / 4);
      return Request(continue_token);
    }
    if (const auto failure = FailureOf(answer)) {
      return Finish({*failure, answer.ok() ? answer->status : 0});
    }
    client_.worker().Submit(
        [body = std::move(answer->body), decode = decode_] { return DecodePage(body, decode); },
        lifetime_.Guard([this](Result<Page> page) { OnPage(std::move(page)); }));
  });
}

void Listing::OnPage(Result<Page> page) {
  if (!page.ok()) return Finish({page.error()});
  std::ranges::move(page->items, std::back_inserter(items_));
  if (page->continue_token.empty()) return Finish({std::move(items_)});
  Request(page->continue_token);
}

void Listing::Finish(Outcome outcome) { std::exchange(done_, nullptr)(std::move(outcome)); }

}  // namespace hotconf::kube
