#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/lifetime.h"
#include "base/kube/client.h"
#include "base/kube/wire.h"

namespace hotconf::kube {

// One list of a collection, for a client that may not watch it. Each page is decoded on the
// client's worker and then let go. Loop thread only; it starts when it is made, and destroying it
// cancels it.
class Listing {
 public:
  struct Outcome {
    Result<std::vector<Change>> items;
    int refusal = 0;  // The status, if the server refused.
  };
  using Done = std::function<void(Outcome)>;

  // `path` may have a query. `done` may destroy this.
  Listing(Client& client, std::string path, Decoder decode, Done done);

 private:
  void Request(const std::string& continue_token);
  void OnPage(Result<Page> page);
  void Finish(Outcome outcome);

  Client& client_;
  const std::string path_;
  const Decoder decode_;
  Done done_;
  size_t page_size_;
  std::vector<Change> items_;
  net::Call call_;
  Lifetime lifetime_;
};

}  // namespace hotconf::kube
