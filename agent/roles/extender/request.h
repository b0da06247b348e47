// The bodies that the scheduler sends.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/scheduling/subjects.h"
#include "base/core/result.h"
#include "base/http_server/body.h"

namespace hotconf::extender {

// Each is a key under `extender.limits`.
struct RequestLimits {
  size_t nodes = 100'000;
  size_t depth = 200;

  bool operator==(const RequestLimits&) const = default;
};

// Of filter and prioritize.
struct NodesRequest {
  scheduling::Pod pod;
  bool by_name = false;  // `NodeNames` was sent, and the labels are from the Node cache.
  std::vector<scheduling::Candidate> nodes;
  // Unless by_name: each Node as it stands in the body. Valid JSON, with only a comma and white
  // space between.
  std::vector<std::string_view> objects;
};

struct Victims {
  std::vector<std::string_view> uids;
  int64_t pdb_violations = 0;
};

struct PreemptRequest {
  scheduling::Pod pod;
  std::vector<scheduling::Candidate> nodes;  // With labels from the Node cache.
  std::vector<Victims> victims;              // For each of `nodes`.
};

struct BindRequest {
  std::string ns;
  std::string name;
  std::string uid;  // May be empty.
  std::string node;
};

// Checks that a whole body is JSON, and reads the little that a decision needs. A request borrows
// from the body, the index and the parser, until the next parse. An error is kLimit or kInvalid.
// Top-level names match in any letter case, as they do for the scheduler. One thread at a time.
class RequestParser {
 public:
  explicit RequestParser(RequestLimits limits = {});
  ~RequestParser();

  const RequestLimits& limits() const;

  Result<NodesRequest> ParseNodes(const http::Body& body, const scheduling::NodeIndex& index);
  Result<PreemptRequest> ParsePreempt(const http::Body& body, const scheduling::NodeIndex& index);
  Result<BindRequest> ParseBind(const http::Body& body);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hotconf::extender
