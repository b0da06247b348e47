// An HTTP server that a test answers by hand, for faults that no real server shows on demand.
#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/files.h"
#include "base/loop/fd_watch.h"
#include "base/loop/loop.h"

namespace hotconf::test {

class ScriptedConnection;

// One request, and the means to answer it. What is sent leaves as the loop runs.
struct ScriptedRequest {
  std::string method;
  std::string target;
  std::string head;  // All of it, with each line's CRLF.
  std::string body;
  std::shared_ptr<ScriptedConnection> connection;

  // Each of `headers` ends in CRLF.
  void Reply(int status, std::string_view text = "", std::string_view headers = "") const;
  void BeginStream() const;
  void Chunk(std::string_view bytes) const;
  void EndStream() const;
  // Closes the connection once what was sent has left.
  void Drop() const;
  bool client_left() const;
};

class ScriptedServer {
 public:
  // On a free loopback port, or else on `unix_socket`.
  explicit ScriptedServer(Loop& loop, const std::filesystem::path& unix_socket = {});

  const std::string& url() const { return url_; }
  size_t connections() const { return connections_.size(); }
  size_t waiting() const { return requests_.size(); }
  // Runs the loop until there is a request. Throws if none comes.
  ScriptedRequest Next();

 private:
  Loop& loop_;
  UniqueFd listener_;
  std::string url_ = "http://localhost";
  std::deque<ScriptedRequest> requests_;
  std::vector<std::shared_ptr<ScriptedConnection>> connections_;
  std::unique_ptr<FdWatch> watch_;
};

}  // namespace hotconf::test
