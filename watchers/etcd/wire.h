// The messages of etcd's JSON gateway. A member that is absent has its default. Pure.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/http_client/message.h"
#include "config/source_object.h"

namespace hotconf::etcd {

struct Change {
  std::string name;  // Without the prefix.
  Bytes value;       // Null if it was deleted.
  uint64_t revision = 0;
};

// Every query is linearizable, so a member that lags or has no quorum gives no answer.
// A page of the list: from the name `from`, as of `revision` or, with 0, as of now.
std::string PageQuery(std::string_view prefix, std::string_view from, uint64_t revision);
// Only the cluster's revision, at a cost that does not grow with the prefix.
std::string RevisionQuery(std::string_view prefix);
// The count of the keys, and one name that was written after `revision`, if there is any.
std::string AuditQuery(std::string_view prefix, uint64_t revision);

struct Page {
  std::string cluster;
  uint64_t revision = 0;  // The cluster's newest.
  uint64_t count = 0;     // Of this page and all after it.
  bool more = false;
  std::vector<Change> keys;
};
Result<Page> DecodePage(const net::Response& answer, std::string_view prefix);

std::string WatchQuery(std::string_view prefix, uint64_t after_revision);
// One line of a watch: whole transactions, or none. An error ends the watch.
Result<std::vector<Change>> DecodeWatchLine(std::string_view line, std::string_view prefix);

std::string LoginQuery(std::string_view username, std::string_view password);
// The token, which is empty if the cluster asks for none.
Result<std::string> DecodeLogin(const net::Response& answer);

Error RefusalOf(const net::Response& answer);

}  // namespace hotconf::etcd
